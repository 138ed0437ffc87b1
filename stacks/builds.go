package stacks

import (
	"stackyard/stacks/internal/model"
	"stackyard/stacks/internal/store"
)

// ownProgram has version 0 if this build lacks the program.
func (c *core) ownProgram(name string) store.NodeProgram {
	program := c.programs[name]
	if program == nil {
		return store.NodeProgram{}
	}
	return store.NodeProgram{Version: program.Info().Version, Exclusive: program.Info().Exclusive}
}

// newerProgram is for a rolling restart, when two builds share the queue. If the run needs a version of its program
// that this build lacks and a node that is up has, it returns that node's program. Otherwise its version is 0.
func (ch *change) newerProgram(run *model.Run) (store.NodeProgram, error) {
	needed := max(1, ch.stack.Sealed.Inputs.Version, run.Sealed.Patch.Version, run.Binding.ProgramVersion)
	if ch.ownProgram(ch.stack.Program).Version >= needed {
		return store.NodeProgram{}, nil
	}
	nodes, err := liveNodes(ch.ctx, ch.tx.Queries)
	for _, node := range nodes {
		if program := node.Programs[ch.stack.Program]; program.Version >= needed {
			return program, nil
		}
	}
	return store.NodeProgram{}, err
}
