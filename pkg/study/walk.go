package study

import "slices"

// lists returns every list of numbers in s, in a fixed order.
func (s *Study) lists() []*[]float64 {
	var lists []*[]float64
	for i := range s.Data {
		lists = append(lists, &s.Data[i].Values)
	}
	for i := range s.Sweep {
		lists = append(lists, &s.Sweep[i].List)
	}
	for i := range s.Unknowns {
		lists = append(lists, &s.Unknowns[i].Starts)
	}
	for _, d := range s.arrays()[len(s.Data):] {
		if lists = append(lists, &d.Values); d.Sparse != nil {
			lists = append(lists, &d.Sparse.Cells)
		}
	}
	return lists
}

// arrays returns the data of s, and then those of its variants and its settings.
func (s *Study) arrays() []*Datum {
	var arrays []*Datum
	for i := range s.Data {
		arrays = append(arrays, &s.Data[i])
	}
	for _, variant := range s.Stability.Against {
		for i := range variant.Data {
			arrays = append(arrays, &variant.Data[i])
		}
	}
	for _, setting := range s.settings() {
		arrays = append(arrays, &setting.Datum)
	}
	return arrays
}

// Values counts the numbers in the study's data, models and options.
func (s *Study) Values() (count int) {
	for _, d := range s.arrays() {
		count += len(d.Values)
	}
	return count
}

// clone copies s deeply enough that its entries can be changed. Lists of
// numbers are shared.
func (s *Study) clone() *Study {
	c := *s
	c.Unknowns = slices.Clone(s.Unknowns)
	c.Data = slices.Clone(s.Data)
	c.Defines = slices.Clone(s.Defines)
	c.Likelihood = slices.Clone(s.Likelihood)
	c.Prior = slices.Clone(s.Prior)
	c.Constraints = slices.Clone(s.Constraints)
	c.Quantities = slices.Clone(s.Quantities)
	c.Sweep = slices.Clone(s.Sweep)
	c.NextExperiment.Candidates = slices.Clone(s.NextExperiment.Candidates)
	c.Models = slices.Clone(s.Models)
	c.Risk.Truth = slices.Clone(s.Risk.Truth)
	c.Stability.Against = slices.Clone(s.Stability.Against)
	for i := range c.Stability.Against {
		variant := &c.Stability.Against[i]
		variant.Data, variant.Models = slices.Clone(variant.Data), slices.Clone(variant.Models)
	}
	for _, d := range c.arrays() {
		if d.Sparse != nil {
			d.Sparse = new(*d.Sparse)
		}
	}
	return &c
}
