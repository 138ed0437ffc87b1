// Package catalog lists the programs that the stackyard binary ships.
package catalog

import (
	"stackyard/programs"
	"stackyard/programs/internal/bucket"
	"stackyard/programs/internal/cloudrun"
	"stackyard/programs/internal/secret"
)

// All returns every program, family by family.
func All() []*programs.Program {
	return []*programs.Program{
		cloudrun.Job, cloudrun.Service, cloudrun.WorkerPool,
		bucket.Program, secret.Program,
	}
}
