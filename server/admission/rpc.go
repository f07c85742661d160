package admission

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// rpcCode is a status that gRPC and Connect share.
type rpcCode struct{ number, name string }

var (
	resourceExhausted = rpcCode{"8", "resource_exhausted"}
	unavailable       = rpcCode{"14", "unavailable"}
)

// writeRPC answers a gRPC, gRPC-Web or Connect call in its own protocol, whose clients read no problem body. It
// reports false for any other request. The fields of a plain refusal are already set.
func writeRPC(w http.ResponseWriter, r *http.Request, status int, detail string, waitMs int64) bool {
	var contentType string
	if values := r.Header["Content-Type"]; len(values) > 0 {
		contentType = strings.ToLower(strings.TrimSpace(values[0]))
	}
	grpc, streaming := strings.HasPrefix(contentType, "application/grpc"), strings.HasPrefix(contentType, "application/connect+")
	if !grpc && !streaming && !isUnaryConnect(r) {
		return false
	}
	code := resourceExhausted
	if status == http.StatusServiceUnavailable {
		code = unavailable
	}
	header := w.Header()
	header.Set("Grpc-Retry-Pushback-Ms", strconv.FormatInt(waitMs, 10))
	var body []byte
	switch {
	case grpc: // With no body, the header is taken for the trailer.
		header.Set("Grpc-Status", code.number)
		header.Set("Grpc-Message", strings.ReplaceAll(url.PathEscape(detail), "%20", " "))
		status = http.StatusOK
	case streaming:
		const endOfStream = 2
		end, _ := json.Marshal(map[string]any{"error": connectError(code, detail, waitMs)}) // Strings cannot fail.
		body, status = append(binary.BigEndian.AppendUint32([]byte{endOfStream}, uint32(len(end))), end...), http.StatusOK
	default:
		body, _ = json.Marshal(connectError(code, detail, waitMs))
		contentType = "application/json"
	}
	header.Set("Content-Type", contentType)
	w.WriteHeader(status)
	_, _ = w.Write(body) // A client that has gone needs no answer.
	return true
}

func isUnaryConnect(r *http.Request) bool {
	return len(r.Header["Connect-Protocol-Version"]) > 0 ||
		strings.Contains(r.URL.RawQuery, "connect=v1") && r.URL.Query().Get("connect") == "v1"
}

// connectError carries the wait as a google.rpc.RetryInfo: in field 1, a Duration of seconds (1) and nanoseconds (2).
func connectError(code rpcCode, detail string, waitMs int64) map[string]any {
	const number1, number2, message1 = 1 << 3, 2 << 3, 1<<3 | 2
	delay := binary.AppendUvarint([]byte{number1}, uint64(waitMs/1000))
	delay = binary.AppendUvarint(append(delay, number2), uint64(waitMs%1000*1e6))
	info := base64.RawStdEncoding.EncodeToString(append([]byte{message1, byte(len(delay))}, delay...))
	return map[string]any{"code": code.name, "message": detail, "details": []any{map[string]string{"type": "google.rpc.RetryInfo", "value": info}}}
}
