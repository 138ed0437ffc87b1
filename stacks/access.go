package stacks

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"

	"stackyard/stacks/internal/model"
	"stackyard/stacks/internal/store"
)

// Access says who is calling.
type Access struct{ *core }

// Actor is an authenticated caller. Only Access makes one.
type Actor struct{ name string }

// Name is the principal's.
func (a Actor) Name() string { return a.name }

// Authenticate returns the holder of a bearer token.
func (a Access) Authenticate(ctx context.Context, token string) (Actor, error) {
	record, err := a.store.TokenWithHash(ctx, hashToken(token))
	if errors.Is(err, store.ErrNotFound) {
		return Actor{}, model.Errorf(CodeUnauthorized, "the token is not valid; the first one is in the file admin-token in the service's data directory")
	}
	return Actor{record.Principal}, err
}

// AdminTokenFile is where the first admin's token is kept, or "" if it is a setting.
func (a Access) AdminTokenFile() string {
	if a.settings.AdminToken != "" {
		return ""
	}
	return a.data.path(adminTokenFile)
}

// installAdminToken makes this node's admin token valid, in place of the one that it last started with.
func (c *core) installAdminToken(ctx context.Context) error {
	text, keep, err := c.data.secret(adminTokenFile, c.settings.AdminToken)
	if err == nil && keep != nil {
		err = keep()
	}
	if err != nil {
		return err
	}
	// All nodes share the setting's record, so that changing it ends the old token even if a node never comes back.
	token := model.Token{ID: "admin-setting", Principal: "admin"}
	generatedID := "admin-" + hashToken(c.data.node)[:12]
	return c.store.Write(ctx, func(tx *store.Tx) error {
		if err := errors.Join(tx.DeleteToken(ctx, token.ID), tx.DeleteToken(ctx, generatedID)); err != nil {
			return err
		}
		if c.settings.AdminToken == "" {
			token.ID = generatedID
		}
		return tx.SaveToken(ctx, token, hashToken(text))
	})
}

// hashToken needs no salt or stretching, because a token is long and random.
func hashToken(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}
