package docs

import (
	"errors"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"path"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/flyball/flyball/e2e/internal/project"
)

const goPrelude = `
var ctx context.Context
var w http.ResponseWriter
var r *http.Request
var mux *http.ServeMux
var addr string
var limiter *admission.Limiter
var queue *jobs.Queue`

// knownPackages are those that a fragment may use without importing them.
var knownPackages = strings.Fields(`bytes cmp context database/sql encoding/json errors fmt io log log/slog net net/http
	net/http/httptest net/http/httputil net/netip net/url os os/signal slices strconv strings sync syscall testing
	testing/synctest time
	github.com/nats-io/nats.go github.com/nats-io/nats.go/jetstream github.com/rs/cors
	github.com/prometheus/client_golang/prometheus github.com/prometheus/client_golang/prometheus/promhttp
	github.com/flyball/flyball/server/admission github.com/flyball/flyball/server/metrics
	github.com/flyball/flyball/server/quota/redis
	github.com/flyball/flyball/server/jobs github.com/flyball/flyball/server/jobs/broker`)

var (
	wholeFile   = regexp.MustCompile(`(?m)^package \w+`)
	imports     = regexp.MustCompile(`(?ms)^import (?:\(.*?^\)|[^\n]*)`)
	declaration = regexp.MustCompile(`(?ms)^(?:func|type) (?:[^\n]*[{(](?: *//[^\n]*)?\n.*?^[})]|[^\n]*)`)
	forgiven    = regexp.MustCompile(`and not used|return values|function body|must have a body|^\t`)
)

func TestGoExamples(t *testing.T) {
	t.Parallel()
	c := newCompiler(t)
	for _, e := range examplesIn(t, "go") {
		t.Run(e.String(), func(t *testing.T) {
			assert.NoError(t, c.check(e))
		})
	}
	for code, complaint := range map[string]string{
		"limiter.Open()":                            "limiter.Open undefined",
		"return admission.Config{MaxWait: `1s`}":    "cannot use",
		"func f() { missing() }":                    "undefined: missing",
		"package main\nfunc main() { unused := 1 }": "not used",
	} {
		assert.ErrorContains(t, c.check(example{code: code}), complaint, "a wrong example must fail")
	}
}

// compiler type-checks examples against the compiled packages that they import.
type compiler struct {
	files    *token.FileSet
	importer types.Importer
}

func newCompiler(t *testing.T) compiler {
	list := []string{"list", "-export", "-f", "{{.ImportPath}} {{.Export}}"}
	// In the test's own mode, the packages are in the build cache already.
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		list = append(list, "-race")
	}
	exports := map[string]string{}
	find := func(packages ...string) error {
		output, err := project.Checkout(t).Command("go", slices.Concat(list, packages)...).CombinedOutput()
		for line := range strings.Lines(string(output)) {
			name, file, _ := strings.Cut(strings.TrimSpace(line), " ")
			exports[name] = file
		}
		if err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		return nil
	}
	require.NoError(t, find(knownPackages...))
	files := token.NewFileSet()
	return compiler{files, importer.ForCompiler(files, "gc", func(name string) (io.ReadCloser, error) {
		if exports[name] == "" {
			if err := find(name); err != nil {
				return nil, err
			}
		}
		return os.Open(exports[name])
	})}
}

func (c compiler) check(e example) error {
	fragment := !wholeFile.MatchString(e.code)
	sources := [][2]string{{"example", e.code}}
	if fragment {
		rest := imports.ReplaceAllString(e.code, "")
		declarations := strings.Join(declaration.FindAllString(rest, -1), "\n")
		code := e.given + "\n" + declarations + "\nfunc _() {\n" + declaration.ReplaceAllString(rest, "") + "\n}"
		own := strings.Join(imports.FindAllString(e.code, -1), "\n")
		// The prelude comes last, so that an example's own declaration of a name wins.
		sources = [][2]string{{"example", asFile(own, code)}, {"prelude", asFile("", goPrelude)}}
	}
	var parsed []*ast.File
	for _, source := range sources {
		file, err := parser.ParseFile(c.files, source[0], source[1], 0)
		if err != nil {
			return err
		}
		parsed = append(parsed, file)
	}
	var faults []error
	config := types.Config{Importer: c.importer, Error: func(err error) {
		fault, _ := errors.AsType[types.Error](err)
		if !fragment || !forgiven.MatchString(fault.Msg) && c.files.Position(fault.Pos).Filename != "prelude" {
			faults = append(faults, errors.New(fault.Msg))
		}
	}}
	_, _ = config.Check("example", c.files, parsed, nil) // Its error is the first of those seen above.
	return errors.Join(faults...)
}

// asFile puts a package clause and imports before code.
func asFile(ownImports, code string) string {
	head := "package example\n" + ownImports + "\n"
	for _, known := range knownPackages {
		name, quoted := strings.TrimSuffix(path.Base(known), ".go"), strconv.Quote(known)
		if regexp.MustCompile(`\b`+name+`\.[A-Z]`).MatchString(code) && !strings.Contains(ownImports, quoted) {
			head += "import " + quoted + "\n"
		}
	}
	return head + code
}
