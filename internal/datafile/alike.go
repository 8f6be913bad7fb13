package datafile

import "strings"

// addAlike adds the rows that follow s and show nothing new: they are as long as the shortest so far,
// and each cell is of a kind that its column has had, or is in a column that is of no use. No rule
// of [body.add] bears on such rows, which are nearly all of a large file.
func (b *body) addAlike(s *scanner) {
	columns, added := b.columns[:b.shortest], 0
	for ; added < b.most-b.rows; added++ {
		next, ok := b.readAlike(columns, s, s.at)
		if !ok {
			break
		}
		s.at = next
	}
	s.ends, b.rows, b.last = s.ends+added, b.rows+added, b.last+added
	for i := range columns {
		if values := columns[i].values; values != nil {
			*values = (*values)[:min(b.rows*b.stride, len(*values))]
		}
	}
}

// readAlike appends the numbers of the row at an offset, and returns the offset of the next row.
func (b *body) readAlike(columns []column, s *scanner, at int) (next int, ok bool) {
	text, delimiter, mark := s.text, s.delimiter, s.mark()
	for i := range columns {
		if i > 0 {
			if uint(at) >= uint(len(text)) || text[at] != delimiter {
				return 0, false
			}
			at++
		}
		c := &columns[i]
		if at = skipBlanks(text, at, delimiter); c.values == nil {
			if at, ok = b.skipAlike(i, s, at); !ok {
				return 0, false
			}
			continue
		}
		value, k, end := scanNumber(text, at, mark)
		if k == 0 {
			value, k, end = scanQuotedNumber(text, at)
		}
		if c.seen&k == 0 {
			return 0, false
		}
		*c.values = append(*c.values, value) // alone, so that it stores no pointer
		at = end
	}
	if at = skipBlanks(text, at, delimiter); at+1 < len(text) && text[at] == '\r' && text[at+1] == '\n' {
		at++
	}
	return at + 1, at < len(text) && isLineEnd(text[at])
}

// scanQuotedNumber is scanNumber for one in quotes, such as R's number of a row.
func scanQuotedNumber(text string, at int) (value float64, k kind, end int) {
	if strings.HasPrefix(text[at:], `"`) {
		if value, k, end = scanNumber(text, at+1, ','); strings.HasPrefix(text[end:], `"`) {
			return value, k, end + 1
		}
	}
	return 0, 0, at
}

// skipAlike passes the cell at an offset, in a column whose values are not kept.
func (b *body) skipAlike(column int, s *scanner, at int) (end int, ok bool) {
	text, end, quoted := s.readQuoted(at)
	if !quoted {
		end = s.endOfCell(at)
		text = s.text[at:end]
	}
	if strings.IndexByte(text, '#') >= 0 || quoted && countLineEnds(text) > 0 || end == at && s.delimiter == blanks ||
		s.unclosed || isSummaryLabel(strings.TrimSpace(text)) {
		return 0, false
	}
	// The kinds still count until they show a column to be labels, and in a matrix, and past the header's end.
	c := &b.columns[column]
	return end, c.seen&words != 0 && b.matrix == nil && column < b.longest || c.seen&readCell(text).kind != 0
}
