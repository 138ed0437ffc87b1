package store

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"

	"stackyard/stacks/internal/model"
)

// StackOutputs returns of a stack only its outputs, its placement, and what an access check reads.
// Outputs are the busiest route, and decoding the rest would be half of its time.
func (q Queries) StackOutputs(ctx context.Context, name string) (*model.Stack, error) {
	return one(ctx, q, func(rows *sql.Rows) (*model.Stack, error) {
		stack := &model.Stack{Name: name}
		var doc sql.RawBytes
		var sealed string
		if err := rows.Scan(&stack.ID, &stack.Target, &doc, &sealed); err != nil {
			return nil, err
		}
		secrets, err := q.key.Decrypt("stacks/"+stack.ID, sealed)
		if err != nil {
			return nil, err
		}
		if stack.Placement, err = fieldOf[model.Placement](doc, "placement"); err == nil {
			stack.Sealed.Outputs, err = fieldOf[map[string]model.Output](secrets, "outputs")
		}
		if err != nil {
			return nil, fmt.Errorf("stacks/%s is damaged: %w", stack.ID, err)
		}
		return stack, nil
	}, `SELECT id, target, doc, sealed FROM stacks WHERE name = $1`, name)
}

// fieldOf decodes one field of a JSON object, and reads nothing after it. A missing field is the zero value.
func fieldOf[T any](object []byte, name string) (value T, err error) {
	decoder := json.NewDecoder(bytes.NewReader(object))
	_, err = decoder.Token()
	for skipped := new(json.RawMessage); err == nil && decoder.More(); {
		var key json.Token
		if key, err = decoder.Token(); key == name {
			err = decoder.Decode(&value)
			return value, err
		} else if err == nil {
			err = decoder.Decode(skipped)
		}
	}
	return value, err
}
