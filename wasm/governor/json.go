package governor

// document writes the little JSON that a snapshot and the memory need; encoding/json and strconv do not fit the size budget.
type document []byte

const hex = "0123456789abcdef"

func (j *document) put(texts ...string) {
	for _, text := range texts {
		*j = append(*j, text...)
	}
}

func (j *document) separate() {
	if last := (*j)[len(*j)-1]; last != '[' && last != '{' {
		j.put(",")
	}
}

func (j *document) open(bracket string) {
	j.separate()
	j.put(bracket)
}

// key begins a member, or with no name, an element.
func (j *document) key(name string) {
	if j.separate(); name != "" {
		j.put(`"`, name, `":`)
	}
}

func (j *document) text(name, value string) {
	j.key(name)
	j.put(`"`)
	for i := range len(value) {
		if c := value[i]; c < ' ' || c == '"' || c == '\\' {
			j.put(`\u00`, hex[c>>4:][:1], hex[c&15:][:1])
		} else {
			j.put(value[i : i+1])
		}
	}
	j.put(`"`)
}

// number writes thousandths of a value that is not negative, or null if it is not known.
func (j *document) number(name string, value float64, known bool) {
	j.key(name)
	if !known {
		j.put("null")
		return
	}
	j.digits(uint64(clamp(value, 0, 1e15)*1000 + 0.5))
	j.put("e-3")
}

func (j *document) digits(n uint64) {
	if n >= 10 {
		j.digits(n / 10)
	}
	j.put(hex[n%10:][:1])
}
