// Package export writes a revision as files for other programs: tidy CSV, JSON, NumPy arrays, and the study itself.
package export

import (
	"fmt"
	"io"
	"iter"
	"math"
	"slices"

	"github.com/bip/bip/internal/analysis"
	"github.com/bip/bip/internal/folder"
	"github.com/bip/bip/internal/render"
)

// Write puts all of a revision in a folder, with the best so far for a point that is unfinished.
func Write(f *folder.Folder, r analysis.Revision) error {
	f.Put("result.json", r.WriteJSON)
	return write(f, r, r.Points())
}

// WritePoint is [Write] for one point of a sweep, counted from 0.
func WritePoint(f *folder.Folder, r analysis.Revision, index int) error {
	point, err := r.Point(index)
	if err != nil {
		return err
	}
	f.Put("result.json", func(out io.Writer) error { return render.JSON(out, point.Object()) })
	return write(f, r, func(yield func(*analysis.Point, error) bool) { yield(point, nil) })
}

func write(f *folder.Folder, r analysis.Revision, points iter.Seq2[*analysis.Point, error]) error {
	text := StudyOf(r.Study)
	f.PutText("study.yaml", text.YAML)
	for _, file := range text.Files {
		f.Put(file.Name, file.Write)
	}
	s := &sink{folder: f, tables: map[string]*table{}, names: map[string]folder.Names{}}
	defer s.close()
	axes, fields, header := analysis.AxisFields(r.Study), analysis.ResultFields(r.Study), []string{"state", "partial", "remark"}
	for _, field := range fields {
		header = append(header, field.Path)
	}
	if len(axes) > 0 {
		s.leadHeader = []string{"point"}
	}
	for _, axis := range axes {
		s.leadHeader = append(s.leadHeader, axis.Path)
	}
	var row []any
	for point, err := range points {
		if err != nil {
			return err
		}
		if clear(s.names); len(axes) > 0 {
			s.lead, s.place = append(s.lead[:0], point.Index), fmt.Sprintf("point-%d/", point.Index)
		}
		for _, value := range point.At() {
			s.lead = append(s.lead, value)
		}
		row = append(row[:0], string(point.State), point.Partial, point.Remark())
		for _, field := range fields {
			row = append(row, field.Value(point))
		}
		s.Table("summary", header...)(row...)
		if err := r.Tables(point, s); err != nil {
			return err
		}
	}
	return nil
}

// sink implements [analysis.Sink]. The points of a sweep share its tables, and each has a folder for its arrays.
type sink struct {
	folder *folder.Folder
	tables map[string]*table
	// leadHeader and lead are the first columns of every table, and their cells at the present point.
	leadHeader []string
	lead, row  []any
	place      string
	// names holds those of the present point's arrays, by their kind.
	names map[string]folder.Names
}

type table struct {
	file *folder.File
	rows *render.CSV
}

func (s *sink) Table(name string, header ...string) func(cells ...any) {
	return func(cells ...any) {
		t := s.tables[name]
		if t == nil {
			t = &table{file: s.folder.Create(name + ".csv")}
			t.rows, s.tables[name] = render.NewCSV(t.file, slices.Concat(s.leadHeader, header)...), t
		}
		s.row = append(append(s.row[:0], s.lead...), cells...)
		for i, cell := range s.row {
			if x, ok := cell.(float64); ok && math.IsNaN(x) {
				s.row[i] = nil
			}
		}
		_ = t.rows.Add(s.row...) // Close returns any error.
	}
}

func (s *sink) Array(kind, name string, shape []int, runs ...[]float64) {
	if s.names[kind] == nil {
		s.names[kind] = folder.Names{}
	}
	if name != "" {
		kind += "." + s.names[kind].New(name)
	}
	s.folder.Put(s.place+kind+".npy", func(out io.Writer) error { return writeNumPy(out, shape, runs...) })
}

func (s *sink) close() {
	for _, t := range s.tables {
		t.file.Finish(t.rows.Close())
	}
}
