package store

import (
	"reflect"
	"testing"

	"stackyard/stacks/internal/model"
)

func TestStackOutputsAgreesWithTheWholeStack(t *testing.T) {
	onBoth(t, func(t *testing.T, s *Store) {
		decoys := map[string]any{"outputs": map[string]any{"url": "decoy"}, "placement": "decoy"}
		insert(t, s, &model.Stack{
			ID: "other", Name: "full", Target: "prod", Labels: map[string]string{"placement": `"}`}, Placement: model.Placement{Mode: "gcp", Project: "acme"},
			Sealed: model.StackSecrets{Inputs: model.Inputs{Values: decoys}, Outputs: map[string]model.Output{"url": {Value: "x", Secret: true}, "all": {Value: decoys}}},
		})
		for id, name := range map[string]string{"id": "web", "other": "full"} {
			whole, err := s.Stack(ctx, id)
			must(t, err)
			got, err := s.StackOutputs(ctx, name)
			must(t, err)
			want := &model.Stack{ID: id, Name: name, Target: whole.Target, Placement: whole.Placement, Sealed: model.StackSecrets{Outputs: whole.Sealed.Outputs}}
			if !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v, want %+v", got, want)
			}
		}
	})
}

func TestFieldOfFindsAFieldWhereverItIs(t *testing.T) {
	for object, want := range map[string]int{`{"n":1}`: 1, `{"a":{"n":9},"b":"n","n":2}`: 2, `{"a":["n",9]}`: 0, `{}`: 0} {
		if got, err := fieldOf[int]([]byte(object), "n"); got != want || err != nil {
			t.Errorf("%s: got %d and %v, want %d", object, got, err, want)
		}
	}
	for _, damaged := range []string{``, `{"a":`, `{"n":"text"}`} {
		if _, err := fieldOf[int]([]byte(damaged), "n"); err == nil {
			t.Errorf("%q passed", damaged)
		}
	}
}
