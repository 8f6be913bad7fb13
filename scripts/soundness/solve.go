package main

import (
	"context"
	"fmt"
	"runtime/debug"

	"github.com/bip/bip/pkg/bounds"
	"github.com/bip/bip/pkg/marginal"
	"github.com/bip/bip/pkg/model"
	"github.com/bip/bip/pkg/study"
)

// solve takes a study from its text to its range, with the default options. After about so many
// evaluations it cuts the search short, and returns the best so far.
func solve(text string, work int64) (_ bounds.Answer, cut bool, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("crash: %v\n%s", cause, debug.Stack())
		}
	}()
	question, options, err := ask(text)
	if err != nil {
		return bounds.Answer{}, false, err
	}
	search, err := bounds.NewSearch(question, options)
	if err != nil {
		return bounds.Answer{}, false, err
	}
	for {
		done, err := search.Step()
		if answer := search.Answer(); done || answer.Evaluations > work {
			return answer, !done, err
		}
	}
}

// ask returns a study's question, with its field integrated out if it has one.
func ask(text string) (q bounds.Question, o bounds.Options, err error) {
	s, err := study.Parse([]byte(text), "study.yaml", study.Changes{})
	if err != nil {
		return q, o, err
	}
	parsed, err := model.Parse(s)
	if err != nil {
		return q, o, err
	}
	if fields := marginal.Fields(parsed); fields != nil {
		return askOfField(parsed, fields)
	}
	m, err := model.Compile(s)
	if err != nil {
		return q, o, err
	}
	return bounds.FromModel(m, 0)
}

func askOfField(parsed *model.Parsed, fields []string) (q bounds.Question, o bounds.Options, err error) {
	divided, err := marginal.New(parsed, nil, fields)
	if err != nil {
		return q, o, err
	}
	reduction, err := divided.NewReducer().Run(context.Background())
	if err != nil {
		return q, o, err
	}
	band, err := divided.Band(0, reduction, marginal.Variation{})
	if err != nil {
		return q, o, err
	}
	return band.Question(0), band.Options, nil
}
