package study

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
)

func counting(separator string) string {
	numbers := make([]string, 2*shortestRun)
	for i := range numbers {
		numbers[i] = strconv.Itoa(i-3) + []string{"", ".5", "e-1"}[i%3]
	}
	return strings.Join(numbers, separator)
}

// outline describes a document as a study's reader sees it.
func outline(v value) string {
	if v.isList() {
		if numbers, err := v.numbers("row"); err == nil {
			return fmt.Sprint(numbers)
		} else if len(v.node.Content) == 0 || v.node.Content[0].Kind == yaml.ScalarNode {
			return err.Error()
		}
	}
	text := fmt.Sprintf("%d %q(", v.node.Line, v.node.Value)
	for _, child := range v.node.Content {
		if v.isList() && child.Kind != yaml.SequenceNode {
			break // Rows end at the first that is no list.
		}
		text += outline(v.child(child, "", child.Line))
	}
	return text + ")"
}

func FuzzAbridgingChangesNothing(f *testing.F) {
	for _, seed := range []string{
		"data: {y: [@, x], z: [@]}\nseed: 1", "data:\n  y: [@,\n    @]\n  z: 1", "data: {y: [[@], [@]]}", "data: {y: [1,5, @, 2,5]}",
		"data:\n  y: [@, 1e999, @, 1/2, 2 -1]", "data:\n  y:\n  - %\n  z: 1", "data:\n  y:\n  - 1\n  # @\n  - 2", "data: {y: \"@\"}",
		"define: {y: [@]}\ndata: {y: [@]}", "data: {y: &a [@], z: *a}", "data: {y: [!]}", "data: {y: [x@x]}", "data: {@}", "data: {y: [@}",
		"data:\n  y: a\n  - %", "data: {y: [1, 2,!, 3]}", "data: {y: [bip_run_0, 1]} # @",
	} {
		f.Add(seed)
	}
	runs := strings.NewReplacer("@", counting(", "), "!", counting(","), "%", counting("\n  - "))
	f.Fuzz(func(t *testing.T, seed string) {
		var read [2]string
		for i, parse := range []func(string, string) (*yaml.Node, *Error){parseAbridged, parseYAML} {
			if root, err := parse(runs.Replace(seed), "s.yaml"); err != nil {
				read[i] = err.Error()
			} else if root != nil {
				read[i] = outline(value{node: root, place: Place{Line: 1}})
			}
		}
		if read[0] != read[1] {
			t.Errorf("got  %s\nwant %s", read[0], read[1])
		}
	})
}

func TestLongListsAreAbridgedInEveryStyle(t *testing.T) {
	for _, list := range []string{"[" + counting(", ") + "]", "[" + counting(",") + "]", "[" + counting(",\n    ") + "]", "\n  - " + counting("\n  - ")} {
		root, err := parseAbridged("data:\n  y: "+list+"\n  z: 1", "s.yaml")
		if err != nil {
			t.Fatal(err)
		}
		if data := root.Content[1].Content; len(data[1].Content) != 3 || data[2].Line != 3+strings.Count(list, "\n") {
			t.Errorf("%.20q has %d nodes, and the next key is on line %d", list, len(data[1].Content), data[2].Line)
		}
	}
}
