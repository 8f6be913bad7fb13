package study

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/bip/bip/internal/numeric"
)

// The YAML library takes a kilobyte and over a microsecond for each item of a list. So the
// middle of each long run of plain numbers is read here, and the library gets a word in its place.
const (
	shortestRun = 16
	runWord     = "bip_run_"
	// runKind is that of a node whose value is the bytes of such numbers.
	runKind yaml.Kind = 1 << 16
)

// parseAbridged is parseYAML for a whole study, in whose lists it may leave nodes of runKind.
func parseAbridged(text, file string) (*yaml.Node, *Error) {
	if short, runs := abridge(text); runs != nil && !strings.Contains(text, runWord) {
		if root, err := parseYAML(short, file); err == nil && root != nil && restore(root, runs) {
			return root, nil
		}
	}
	return parseYAML(text, file)
}

// abridge returns text with a word in place of each run but its ends. Lines keep their numbers.
func abridge(text string) (short string, runs [][]float64) {
	var out strings.Builder
	copied := 0
	for at := 0; at < len(text); at++ {
		if !isNumeral(text[at]) {
			continue
		}
		r := scanRun(text, at)
		if at = r.end; len(r.numbers) < shortestRun {
			continue
		}
		out.WriteString(text[copied:r.from] + runWord + strconv.Itoa(len(runs)))
		if copied = r.to; text[copied] == ',' {
			out.WriteByte(',')
			copied++
		}
		out.WriteString(strings.Repeat("\n", strings.Count(text[r.from:r.to], "\n")))
		runs = append(runs, r.numbers[1:len(r.numbers)-1])
	}
	return out.String() + text[copied:], runs
}

// A run is finite numbers that are parted alike.
type run struct {
	numbers []float64
	// All but the first and the last lie between the offsets from and to. The last ends at end.
	from, to, end int
}

func scanRun(text string, at int) (r run) {
	r.end = at
	for firstStyle := ""; ; {
		end := at
		for end < len(text) && (isNumeral(text[end]) || text[end]|0x20 == 'e') {
			end++
		}
		number, err := strconv.ParseFloat(text[at:end], 64)
		if err != nil {
			r.end = end
			return r
		}
		if r.numbers, r.to, r.end = append(r.numbers, number), r.end, end; len(r.numbers) == 2 {
			r.from = at
		}
		length, style := separatorOf(text[end:])
		if firstStyle = cmp.Or(firstStyle, style); length == 0 || style != firstStyle {
			return r
		}
		at = end + length
	}
}

func isNumeral(b byte) bool { return '0' <= b && b <= '9' || b == '.' || b == '-' || b == '+' }

// separatorOf measures what starts text, if that parts two items of a list. Its style is a bare
// comma, a comma and a space for any spacing, or the start of a line up to its dash.
func separatorOf(text string) (length int, style string) {
	if after, found := strings.CutPrefix(text, ","); found {
		length = len(text) - len(strings.TrimLeft(after, " \n"))
		return length, ", "[:min(length, 2)]
	}
	if after, found := strings.CutPrefix(text, "\n"); found {
		if item, found := strings.CutPrefix(strings.TrimLeft(after, " "), "- "); found {
			return len(text) - len(item), text[:len(text)-len(item)]
		}
	}
	return 0, ""
}

// restore puts each run in the node of its word. It fails unless each word is, once, an item of
// a list of numbers, and so was not in a comment or a formula.
func restore(root *yaml.Node, runs [][]float64) bool {
	restored := 0
	var walk func(node *yaml.Node, takesNumbers bool) bool
	walk = func(node *yaml.Node, takesNumbers bool) bool {
		for i, child := range node.Content {
			if node == root && i%2 == 0 {
				takesNumbers = slices.Contains([]string{"data", "models", "sweep"}, child.Value)
			}
			if child.Kind == runKind || !walk(child, takesNumbers) {
				return false
			}
			if index, isWord := strings.CutPrefix(child.Value, runWord); isWord {
				if index != strconv.Itoa(restored) || !takesNumbers || node.Kind != yaml.SequenceNode || child.Style != 0 {
					return false
				}
				child.Kind, child.Value = runKind, string(numeric.Bytes(runs[restored]))
				restored++
			}
		}
		return true
	}
	return walk(root, false) && restored == len(runs)
}
