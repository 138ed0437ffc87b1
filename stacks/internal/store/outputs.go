package store

import (
	"context"
	"database/sql"

	"stackyard/stacks/internal/model"
)

// StackOutputs returns of a stack only its outputs, its placement, and what an access check reads.
// Outputs are the busiest route, and decoding the rest would be half of its time.
func (q Queries) StackOutputs(ctx context.Context, name string) (*model.Stack, error) {
	return one(ctx, q, func(rows *sql.Rows) (*model.Stack, error) {
		var plain struct {
			ID        string          `json:"id"`
			Target    string          `json:"target"`
			Placement model.Placement `json:"placement"`
		}
		var secret struct {
			Outputs map[string]model.Output `json:"outputs"`
		}
		err := q.unpack(rows, "stacks", &plain, &secret)
		return &model.Stack{ID: plain.ID, Name: name, Target: plain.Target, Placement: plain.Placement, Sealed: model.StackSecrets{Outputs: secret.Outputs}}, err
	}, selectStack+` WHERE name = $1`, name)
}
