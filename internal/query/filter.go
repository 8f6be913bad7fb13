package query

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/checker"
	"github.com/expr-lang/expr/compiler"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"github.com/bip/bip/internal/analysis"
	"github.com/bip/bip/internal/render"
	"github.com/bip/bip/pkg/job"
)

// clause is a compiled condition on fields. A filter is the clauses that it joins with "and".
type clause struct {
	// paths lists the fields that it reads.
	paths   []string
	program *vm.Program
	machine vm.VM
	values  map[string]any
}

var sampleOf = map[analysis.FieldType]any{analysis.Numeric: 0.0, analysis.Whole: 0, analysis.Text: "", analysis.Logical: false}

func compileFilter(text string, known *catalogue) ([]*clause, error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	tree, err := parser.Parse(text)
	if err != nil {
		return nil, filterError(err)
	}
	if strings.Count(tree.Node.String(), "//") < strings.Count(text, "//") {
		return nil, job.Invalidf("filter: // would begin a comment; to divide and round down, write floor(a / b)")
	}
	ast.Walk(&tree.Node, joinPaths{})
	var clauses []*clause
	for _, part := range conjuncts(tree.Node) {
		c, err := compileClause(&parser.Tree{Node: part, Source: tree.Source}, known)
		if err != nil {
			return nil, err
		}
		clauses = append(clauses, c)
	}
	return clauses, nil
}

func conjuncts(node ast.Node) []ast.Node {
	if both, ok := node.(*ast.BinaryNode); ok && (both.Operator == "and" || both.Operator == "&&") {
		return append(conjuncts(both.Left), conjuncts(both.Right)...)
	}
	return []ast.Node{node}
}

func compileClause(tree *parser.Tree, known *catalogue) (*clause, error) {
	c := &clause{paths: pathsIn(tree.Node), values: map[string]any{}}
	for _, path := range c.paths {
		field, err := known.lookup(path)
		if err != nil {
			return nil, err
		}
		c.values[path] = sampleOf[field.Type]
	}
	ast.Walk(&tree.Node, requireValues{})
	config := conf.New(c.values)
	expr.AsBool()(config)
	_, err := checker.Check(tree, config)
	if err == nil {
		c.program, err = compiler.Compile(tree, config)
	}
	if err != nil {
		return nil, filterError(err)
	}
	return c, nil
}

// holds reports whether the clause is true of a point, given a reader for each of its paths.
func (c *clause) holds(point *analysis.Point, read []reader) (bool, error) {
	for i, path := range c.paths {
		c.values[path] = render.Plain(read[i](point))
	}
	verdict, err := c.machine.Run(c.program, c.values)
	if err != nil {
		return false, filterError(err)
	}
	return verdict == true, nil
}

func filterError(err error) error {
	cause := err.Error()
	if located, ok := errors.AsType[*file.Error](err); ok {
		cause = fmt.Sprintf("column %d: %s", located.Column+1, located.Message)
	}
	return job.Invalidf(`filter: %s; write a condition such as 'bounds.tail.upper.value > 0.01 and state == "done"'`, cause)
}

// joinPaths turns a.b["c"] into the one name "a.b.c", so that no tree of maps
// has to be built for each point.
type joinPaths struct{}

func (joinPaths) Visit(node *ast.Node) {
	member, ok := (*node).(*ast.MemberNode)
	if !ok {
		return
	}
	parent, isName := member.Node.(*ast.IdentifierNode)
	key, isText := member.Property.(*ast.StringNode)
	if isName && isText {
		ast.Patch(node, &ast.IdentifierNode{Value: parent.Value + "." + key.Value})
	}
}

// requireValues makes a comparison false when a field in it has no value, since
// studies differ in their quantities. Comparisons with nil are left alone, and so are
// fields that ?? gives a default.
type requireValues struct{}

var comparisons = []string{"==", "!=", "<", "<=", ">", ">=", "in", "matches", "contains", "startsWith", "endsWith"}

func (requireValues) Visit(node *ast.Node) {
	comparison, ok := (*node).(*ast.BinaryNode)
	if !ok || !slices.Contains(comparisons, comparison.Operator) || isNil(comparison.Left) || isNil(comparison.Right) {
		return
	}
	for _, path := range pathsIn(comparison) {
		if hasDefault(comparison, path) {
			continue
		}
		exists := &ast.BinaryNode{Operator: "!=", Left: &ast.IdentifierNode{Value: path}, Right: &ast.NilNode{}}
		ast.Patch(node, &ast.BinaryNode{Operator: "&&", Left: exists, Right: *node})
	}
}

func hasDefault(within ast.Node, path string) bool {
	return ast.Find(within, func(node ast.Node) bool {
		choice, ok := node.(*ast.BinaryNode)
		return ok && choice.Operator == "??" && slices.Equal(pathsIn(choice.Left), []string{path})
	}) != nil
}

func isNil(node ast.Node) bool {
	_, ok := node.(*ast.NilNode)
	return ok
}

// pathsIn returns the distinct names under node, in the order written.
func pathsIn(node ast.Node) []string {
	var paths pathList
	ast.Walk(&node, &paths)
	return paths
}

type pathList []string

func (l *pathList) Visit(node *ast.Node) {
	if name, ok := (*node).(*ast.IdentifierNode); ok && !slices.Contains(*l, name.Value) {
		*l = append(*l, name.Value)
	}
}
