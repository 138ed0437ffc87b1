-- Schedules, drift history, expiry, notifications and retention.

-- +goose Up
ALTER TABLE stacks ADD COLUMN expires_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE stacks ADD COLUMN expiry_due BIGINT NOT NULL DEFAULT 0;
CREATE INDEX stacks_by_expiry_due ON stacks (expiry_due);

-- A run's class decides how long it is kept: 'deployed', 'check' or ''.
ALTER TABLE runs ADD COLUMN class TEXT NOT NULL DEFAULT '';
UPDATE runs SET class = 'deployed' WHERE status = 'succeeded' AND doc LIKE '%"kind":"up"%';
CREATE INDEX runs_by_finish ON runs (finished_at);
CREATE INDEX runs_by_class ON runs (stack_id, class, number);
CREATE INDEX exclusions_by_run ON exclusions (run_id);

CREATE TABLE schedules (
    id       TEXT PRIMARY KEY,
    stack_id TEXT NOT NULL REFERENCES stacks (id) ON DELETE CASCADE,
    settings TEXT NOT NULL,
    next_at  BIGINT NOT NULL,
    doc      TEXT NOT NULL
);
CREATE INDEX schedules_by_stack ON schedules (stack_id);
CREATE INDEX schedules_by_time ON schedules (next_at);

CREATE TABLE drift_changes (
    id       TEXT PRIMARY KEY,
    stack_id TEXT NOT NULL REFERENCES stacks (id) ON DELETE CASCADE,
    at       BIGINT NOT NULL,
    status   TEXT NOT NULL,
    doc      TEXT NOT NULL
);
CREATE INDEX drift_changes_by_stack ON drift_changes (stack_id, id);
CREATE INDEX drift_changes_by_time ON drift_changes (at);

CREATE TABLE destinations (
    id     TEXT PRIMARY KEY,
    name   TEXT NOT NULL UNIQUE,
    doc    TEXT NOT NULL,
    sealed TEXT NOT NULL
);

CREATE TABLE notifications (
    id             TEXT PRIMARY KEY,
    destination_id TEXT NOT NULL REFERENCES destinations (id) ON DELETE CASCADE,
    at             BIGINT NOT NULL,
    next_at        BIGINT NOT NULL,
    doc            TEXT NOT NULL
);
CREATE INDEX notifications_by_destination ON notifications (destination_id, id);
CREATE INDEX notifications_by_time ON notifications (next_at, at);
