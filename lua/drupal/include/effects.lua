-- A PHP queue may be on another server than its tenant's state, so its jobs have no effects.
return nil
