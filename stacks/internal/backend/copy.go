package backend

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
)

// ErrOtherState means that the destination of a copy has a different state for the stack.
var ErrOtherState = errors.New("it already holds a different state")

// CopyTo copies a stack's checkpoint, tags and history, but no lock, and reads each file back. It returns
// fs.ErrNotExist if there is no checkpoint, and never overwrites one. The checkpoint is written last.
func (b *Backend) CopyTo(ctx context.Context, to *Backend, ref Ref) (files int, err error) {
	checkpoint := ref.path("stacks") + ".json"
	state, err := b.objects.read(ctx, checkpoint)
	if err != nil {
		return 0, err
	}
	if existing, err := to.objects.read(ctx, checkpoint); err == nil && !bytes.Equal(existing, state) {
		return 0, ErrOtherState
	} else if ignoreMissing(err) != nil {
		return 0, err
	}
	history, err := b.objects.list(ctx, ref.path("history"))
	if err != nil {
		return 0, err
	}
	for _, key := range append(history, ref.path("stacks")+".pulumi-tags") {
		if strings.HasSuffix(key, attributesSuffix) || strings.HasSuffix(key, partialSuffix) {
			continue
		}
		content, err := b.objects.read(ctx, key)
		if errors.Is(err, fs.ErrNotExist) {
			continue // there are no tags, or the history has just been pruned
		}
		if err == nil {
			err = to.writeChecked(ctx, key, content)
		}
		if err != nil {
			return files, err
		}
		files++
	}
	return files + 1, to.writeChecked(ctx, checkpoint, state)
}

// writeChecked never returns fs.ErrNotExist, which callers take for a source with no state.
func (b *Backend) writeChecked(ctx context.Context, key string, content []byte) error {
	if err := b.objects.write(ctx, key, content); err != nil {
		return fmt.Errorf("cannot write %s: %s", key, err.Error())
	}
	written, err := b.objects.read(ctx, key)
	if err != nil {
		return fmt.Errorf("cannot read %s back: %s", key, err.Error())
	} else if !bytes.Equal(written, content) {
		return fmt.Errorf("%s reads back differently from how it was written", key)
	}
	return nil
}
