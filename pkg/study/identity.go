package study

import (
	"crypto/sha256"
	"slices"

	"github.com/bip/bip/internal/numeric"
)

// Content returns s with only what decides its numbers: no name, places,
// sources, unusable columns or required tags. Its encoding suits the key of a
// cached result.
func (s *Study) Content() *Study {
	c := s.clone()
	c.Name, c.Place, c.Requires = "", Place{}, nil
	for _, name := range analysisNames {
		*c.listing(name).place = Place{}
	}
	c.Data = slices.DeleteFunc(c.Data, func(d Datum) bool { return d.Fault != nil })
	for _, d := range c.arrays() {
		d.Place, d.Source = Place{}, Source{}
	}
	models := [][]Model{c.Models}
	for i, variant := range c.Stability.Against {
		c.Stability.Against[i].Place, models = Place{}, append(models, variant.Models)
	}
	for _, list := range models {
		for i := range list {
			list[i].Place = Place{}
		}
	}
	for i := range c.Unknowns {
		c.Unknowns[i].Place = Place{}
	}
	for i := range c.Constraints {
		c.Constraints[i].Place = Place{}
	}
	for i := range c.Sweep {
		c.Sweep[i].Place = Place{}
	}
	for _, entries := range [][]Entry{c.Defines, c.Likelihood, c.Prior, c.Quantities, c.NextExperiment.Candidates} {
		for i := range entries {
			entries[i].Place = Place{}
		}
	}
	return c
}

// Hash identifies a study by its [Study.Content], its required tags and the
// bytes of its data files. Its name, comments, layout and paths do not count.
func (s *Study) Hash() [sha256.Size]byte {
	return s.HashWith(func(list []float64) [sha256.Size]byte { return sha256.Sum256(numeric.Bytes(list)) })
}

// HashWith is [Study.Hash] for a caller that keeps the SHA-256 of each long list's bytes.
func (s *Study) HashWith(digest func(list []float64) [sha256.Size]byte) [sha256.Size]byte {
	content := s.Content()
	content.Requires = s.Requires
	text, lists := content.Detach(inlineValues + 1)
	for _, list := range lists {
		sum := digest(list)
		text = append(text, sum[:]...)
	}
	for _, d := range s.arrays() {
		text = append(append(text, d.Source.Digest...), d.Source.Header...)
	}
	return sha256.Sum256(text)
}
