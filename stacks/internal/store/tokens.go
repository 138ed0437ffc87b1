package store

import (
	"context"

	"stackyard/stacks/internal/model"
)

// TokenWithHash returns the token whose text has this hash.
func (q Queries) TokenWithHash(ctx context.Context, hash string) (model.Token, error) {
	return one(ctx, q, scanDoc[model.Token], `SELECT doc FROM tokens WHERE hash = $1`, hash)
}

// SaveToken stores a token, in place of any with its id.
func (tx *Tx) SaveToken(ctx context.Context, token model.Token, hash string) error {
	doc, err := encode(token)
	if err != nil {
		return err
	}
	_, err = tx.exec(ctx, `INSERT INTO tokens (id, hash, doc) VALUES ($1, $2, $3)
		ON CONFLICT (id) DO UPDATE SET hash = excluded.hash, doc = excluded.doc`, token.ID, hash, doc)
	return err
}

// DeleteToken ends a token, if it exists.
func (tx *Tx) DeleteToken(ctx context.Context, id string) error {
	_, err := tx.exec(ctx, `DELETE FROM tokens WHERE id = $1`, id)
	return err
}
