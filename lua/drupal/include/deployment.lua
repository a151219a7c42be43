-- Handlers may be on another server, so the caller compares revisions.
return nil
