-- A list that few stacks match would otherwise read them all.

-- +goose Up
CREATE INDEX stacks_by_drift ON stacks (drift, name);
CREATE INDEX stacks_by_status ON stacks (status, name);
CREATE INDEX stacks_by_owner ON stacks (owner, name);
CREATE INDEX stacks_by_program ON stacks (program, name);
CREATE INDEX stacks_by_target ON stacks (target, name);
CREATE INDEX stacks_by_expiry ON stacks (expires_at);
