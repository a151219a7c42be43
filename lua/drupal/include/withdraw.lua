-- PHP's jobs have no deadline, and cannot be cancelled.
return nil
