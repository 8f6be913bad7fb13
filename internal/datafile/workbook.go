package datafile

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/bip/bip/internal/suggest"
)

// A workbook is refused if the parts that are read unpack to more than maxUnpacked bytes, or
// a large one to more than maxRatio times its size. Real sheets stay below a ratio of 50.
const maxUnpacked, maxRatio, largePart = 512 << 20, 200, 8 << 20

// A workbook is an open .xlsx file: a zip of XML parts (ECMA-376). It is read here because
// excelize adds over a millisecond to every start of a program, and takes a damaged sheet for
// a shorter one.
type workbook struct {
	zip      *zip.Reader
	unpacked uint64
	Sheets   []worksheet `xml:"sheets>sheet"`
	Settings struct {
		Date1904 bool `xml:"date1904,attr"`
	} `xml:"workbookPr"`
	// parts holds the path of each part under the id of its link.
	parts   map[string]string
	strings []cell
	// isDate tells which styles show a number as a date or a time.
	isDate []bool
}

type worksheet struct {
	Name  string `xml:"name,attr"`
	Link  string `xml:"id,attr"`
	State string `xml:"state,attr"`
}

// IsWorkbook reports whether a file has sheets.
func IsWorkbook(path string) bool { return extension(path) == ".xlsx" || extension(path) == ".xlsm" }

var errBomb = errors.New("unpacks to too much")

// openWorkbook takes the sheet that was asked for, or else the visible one with the best table.
func (t *Table) openWorkbook(sheet string, wanted map[string]bool) *Error {
	raw, fault := ReadBytes(t.path, MaxBytes)
	if fault != nil {
		return fault
	}
	t.digest = digestOf(raw)
	w, err := readWorkbook(raw)
	if err != nil {
		return t.explainWorkbook(err)
	}
	sheets, fault := w.choose(sheet, t.path)
	var best []string
	for _, s := range sheets {
		rows, err := w.readSheet(w.parts[s.Link])
		if err != nil {
			return t.explainWorkbook(err)
		}
		switch l := findLayout(rows[:min(len(rows), sampleRecords)], 0, wanted); {
		case l.numeric == nil:
		case best == nil || l.header.used > t.header.used:
			t.layout, t.sheet, best = l, rows, []string{s.Name}
		case l.header.used == t.header.used:
			best = append(best, s.Name)
		}
	}
	if len(best) > 1 {
		return errorf("%s has a table on each of the sheets %s", t.path, suggest.List(best)).fix("choose one with {file: ..., sheet: NAME}")
	}
	return fault
}

func (t *Table) explainWorkbook(err error) *Error {
	if errors.Is(err, errBomb) {
		return errorf("%s unpacks to more than %d MB, %d times its size, or %d cells in a sheet", t.path, maxUnpacked>>20, maxRatio, maxSheetCells).
			fix("save the table as CSV UTF-8")
	}
	return errorf("%s is damaged, has a password, or is not an .xlsx workbook (%s)", t.path, suggest.Excerpt(err.Error())).
		fix("save it again as .xlsx without a password, or as CSV UTF-8")
}

// choose returns the sheet with a name or else that number, or without a name all that are visible.
func (w *workbook) choose(name, file string) ([]worksheet, *Error) {
	if name == "" {
		return slices.DeleteFunc(w.Sheets, func(s worksheet) bool { return s.State != "" && s.State != "visible" }), nil
	}
	var names []string
	for _, s := range w.Sheets {
		if names = append(names, s.Name); strings.EqualFold(strings.TrimSpace(s.Name), name) {
			return []worksheet{s}, nil
		}
	}
	if n, err := strconv.Atoi(name); err == nil && 1 <= n && n <= len(w.Sheets) {
		return w.Sheets[n-1 : n], nil
	}
	return nil, errorf("%s has no sheet %q", file, suggest.Excerpt(name)).fix("%s", suggest.Remedy(name, "sheets", names))
}

func readWorkbook(raw []byte) (w *workbook, err error) {
	w = &workbook{parts: map[string]string{}}
	if w.zip, err = zip.NewReader(bytes.NewReader(raw), int64(len(raw))); err != nil {
		return nil, err
	}
	var links struct {
		All []struct {
			ID     string `xml:"Id,attr"`
			Type   string `xml:",attr"`
			Target string `xml:",attr"`
		} `xml:"Relationship"`
	}
	if err := errors.Join(w.decode("xl/workbook.xml", w), w.decode("xl/_rels/workbook.xml.rels", &links)); err != nil {
		return nil, err
	}
	for _, link := range links.All {
		part, absolute := strings.CutPrefix(link.Target, "/")
		if !absolute {
			part = path.Join("xl", part)
		}
		switch w.parts[link.ID] = part; path.Base(link.Type) {
		case "sharedStrings":
			err = w.readStrings(part)
		case "styles":
			err = w.readStyles(part)
		}
		if err != nil {
			return nil, err
		}
	}
	return w, nil
}

// read hands a part to use. Package zip sees to it that a part is no longer than it claims.
func (w *workbook) read(part string, use func(*xml.Decoder) error) error {
	i := slices.IndexFunc(w.zip.File, func(f *zip.File) bool { return strings.EqualFold(strings.ReplaceAll(f.Name, `\`, "/"), part) })
	if i < 0 {
		return errors.New(part + " is missing")
	}
	size := w.zip.File[i].UncompressedSize64
	// Each part counts as large enough to bound the number of sheets too.
	if w.unpacked += max(size, 64<<10); max(size, w.unpacked) > maxUnpacked || size > largePart && size/maxRatio > w.zip.File[i].CompressedSize64 {
		return errBomb
	}
	r, err := w.zip.File[i].Open()
	if err != nil {
		return err
	}
	defer r.Close()
	if err := use(xml.NewDecoder(r)); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, r) // The checksum is tested at the end.
	return err
}

func (w *workbook) decode(part string, into any) error {
	return w.read(part, func(d *xml.Decoder) error { return d.Decode(into) })
}

// richText is a string, whole or in runs of different fonts.
type richText struct {
	Text string   `xml:"t"`
	Runs []string `xml:"r>t"`
}

func (r richText) cell() cell { return readCell(r.Text + strings.Join(r.Runs, "")) }

func (w *workbook) readStrings(part string) error {
	var table struct {
		Items []richText `xml:"si"`
	}
	err := w.decode(part, &table)
	for _, item := range table.Items {
		w.strings = append(w.strings, item.cell())
	}
	return err
}

// formatLiteral matches the parts of a number format that are not codes: text, colours and locales.
var formatLiteral = pattern(`"[^"]*"|[\\_*].|\[[^\]]*\]|(?i:general|standard)`)

func (w *workbook) readStyles(part string) error {
	type format struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var styles struct {
		Formats []format `xml:"numFmts>numFmt"`
		Cells   []format `xml:"cellXfs>xf"`
	}
	err := w.decode(part, &styles)
	custom := map[int]bool{}
	for _, f := range styles.Formats {
		custom[f.ID] = strings.ContainsAny(formatLiteral().ReplaceAllString(f.Code, ""), "ymdhsYMDHS")
	}
	for _, f := range styles.Cells {
		isDate, isCustom := custom[f.ID]
		w.isDate = append(w.isDate, isDate || !isCustom && (14 <= f.ID && f.ID <= 22 || 27 <= f.ID && f.ID <= 36 || 45 <= f.ID && f.ID <= 47 || 50 <= f.ID && f.ID <= 58))
	}
	return err
}
