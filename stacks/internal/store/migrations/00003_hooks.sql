-- Hooks, their logs, and the keys that tell a repeated delivery. When each stack was last seen to be checked.

-- +goose Up
ALTER TABLE stacks ADD COLUMN verified_at BIGINT NOT NULL DEFAULT 0;

CREATE TABLE hooks (
    id       TEXT PRIMARY KEY,
    name     TEXT NOT NULL UNIQUE,
    stack_id TEXT REFERENCES stacks (id) ON DELETE CASCADE,
    doc      TEXT NOT NULL,
    sealed   TEXT NOT NULL
);
CREATE INDEX hooks_by_stack ON hooks (stack_id);

CREATE TABLE deliveries (
    id      TEXT PRIMARY KEY,
    hook_id TEXT NOT NULL REFERENCES hooks (id) ON DELETE CASCADE,
    at      BIGINT NOT NULL,
    outcome TEXT NOT NULL,
    doc     TEXT NOT NULL,
    sealed  TEXT NOT NULL
);
CREATE INDEX deliveries_by_hook ON deliveries (hook_id, outcome, id);
CREATE INDEX deliveries_by_time ON deliveries (at);

CREATE TABLE delivery_keys (
    id          TEXT PRIMARY KEY,
    hook_id     TEXT NOT NULL REFERENCES hooks (id) ON DELETE CASCADE,
    at          BIGINT NOT NULL,
    delivery_id TEXT NOT NULL
);
CREATE INDEX delivery_keys_by_hook ON delivery_keys (hook_id);
CREATE INDEX delivery_keys_by_time ON delivery_keys (at);
