package crash

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// cluster is three NATS servers, each a process of its own.
type cluster struct {
	urls  string
	nodes map[string]*exec.Cmd
}

func startCluster(t *testing.T) *cluster {
	program := filepath.Join(t.TempDir(), "node")
	output, err := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", program, "./node").CombinedOutput()
	require.NoError(t, err, "%s", output)

	ports := freePorts(3)
	var routes, urls []string
	for _, port := range ports {
		routes = append(routes, "nats://127.0.0.1:"+port)
	}
	c := &cluster{nodes: map[string]*exec.Cmd{}}
	for _, port := range ports {
		name := "node-" + port
		node := exec.Command(program, "-name", name, "-dir", t.TempDir(), "-port", port, "-routes", strings.Join(routes, ","))
		node.Stderr = os.Stderr
		_, err := node.StdinPipe()
		require.NoError(t, err)
		stdout, err := node.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, node.Start())
		c.nodes[name] = node
		t.Cleanup(func() { c.kill(name) })
		url, err := bufio.NewReader(stdout).ReadString('\n')
		require.NoError(t, err)
		urls = append(urls, strings.TrimSpace(url))
	}
	c.urls = strings.Join(urls, ",")
	return c
}

// freePorts picks from below the range that systems hand out, so that no other test is given one meanwhile.
func freePorts(count int) (ports []string) {
	for len(ports) < count {
		port := fmt.Sprint(20_000 + rand.IntN(10_000))
		if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			defer listener.Close()
			ports = append(ports, port)
		}
	}
	return ports
}

func (c *cluster) kill(name string) {
	_ = c.nodes[name].Process.Kill()
	_ = c.nodes[name].Wait()
}

// killLeader kills the node that hurts most: the one that is storing new jobs.
func (c *cluster) killLeader(t *testing.T) {
	conn, err := nats.Connect(c.urls, nats.Timeout(patience))
	require.NoError(t, err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	require.NoError(t, err)
	var info *jetstream.StreamInfo
	require.EventuallyWithT(t, func(try *assert.CollectT) {
		stream, err := js.Stream(t.Context(), "flyball_bookings_waiting")
		require.NoError(try, err)
		info = stream.CachedInfo()
		require.NotEmpty(try, info.Cluster.Leader)
	}, patience, 100*time.Millisecond)
	require.Equal(t, 3, info.Config.Replicas)
	c.kill(info.Cluster.Leader)
}
