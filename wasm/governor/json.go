package governor

// document writes the little JSON that a snapshot and the memory need; encoding/json and strconv do not fit the size budget.
type document []byte

func (j *document) separate() {
	if last := (*j)[len(*j)-1]; last != '[' && last != '{' {
		*j = append(*j, ',')
	}
}

func (j *document) open(bracket byte) {
	j.separate()
	*j = append(*j, bracket)
}

// key begins a member, or with no name, an element.
func (j *document) key(name string) {
	if j.separate(); name != "" {
		*j = append(append(append(*j, '"'), name...), '"', ':')
	}
}

func (j *document) text(name, value string) {
	const hex = "0123456789abcdef"
	j.key(name)
	*j = append(*j, '"')
	for i := range len(value) {
		if c := value[i]; c < ' ' || c == '"' || c == '\\' {
			*j = append(*j, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		} else {
			*j = append(*j, c)
		}
	}
	*j = append(*j, '"')
}

// number writes thousandths of a value that is not negative, or null if it is not known.
func (j *document) number(name string, value float64, known bool) {
	j.key(name)
	if !known {
		*j = append(*j, "null"...)
		return
	}
	j.digits(uint64(clamp(value, 0, 1e15)*1000 + 0.5))
	*j = append(*j, "e-3"...)
}

func (j *document) digits(n uint64) {
	if n >= 10 {
		j.digits(n / 10)
	}
	*j = append(*j, byte('0'+n%10))
}
