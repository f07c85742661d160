package hint

import "github.com/flyball/flyball/wasm/internal/ascii"

// maxFields bounds the names read from one response. The most talkative servers send about twenty.
const maxFields = 64

// fields holds lower-case names and values, with repeats joined by commas.
type fields []field

type field struct{ name, value string }

func collect(lines string) fields {
	f := make(fields, 0, maxFields/4)
	for lines != "" && len(f) < maxFields {
		var line string
		line, lines, _ = ascii.Cut(lines, '\n')
		name, value, _ := ascii.Cut(line, ':')
		if len(value) > MaxFieldBytes {
			continue
		}
		name, value = ascii.Lower(ascii.Trim(name)), ascii.Lower(ascii.Trim(value))
		if rest, ok := ascii.CutPrefix(name, "x-rate-limit-"); ok {
			name = "x-ratelimit-" + rest
		}
		if earlier := f.find(name); earlier == nil {
			f = append(f, field{name, value})
		} else if len(earlier.value) <= MaxFieldBytes {
			earlier.value += "," + value
		}
	}
	return f
}

func (f fields) find(name string) *field {
	for i := range f {
		if f[i].name == name {
			return &f[i]
		}
	}
	return nil
}

func (f fields) get(name string) string {
	if found := f.find(name); found != nil {
		return found.value
	}
	return ""
}
