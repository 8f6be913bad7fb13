// Package modeltest compiles studies for tests and examples.
package modeltest

import (
	"github.com/bip/bip/internal/must"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/study"
)

// Joint returns the array form of a study's text, with changes as for --set. It panics at a fault.
func Joint(text string, settings ...string) *model.Joint {
	s := must.Get(study.Parse([]byte(text), "study.yaml", study.Changes{Set: settings}))
	return must.Get(must.Get(model.Parse(s)).Joint(nil))
}
