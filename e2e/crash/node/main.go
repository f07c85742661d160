// Command node is one member of the crash test's NATS cluster on loopback. It prints its client URL once it listens,
// and ends when its standard input does, so that it cannot outlive the test.
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

func main() {
	name := flag.String("name", "", "this server's name")
	dir := flag.String("dir", "", "where it stores streams")
	port := flag.Int("port", 0, "its port for other members")
	routes := flag.String("routes", "", "the URLs of all members' ports, separated by commas")
	flag.Parse()
	node, err := server.NewServer(&server.Options{
		ServerName: *name, Host: "127.0.0.1", Port: server.RANDOM_PORT,
		JetStream: true, StoreDir: *dir, SyncAlways: true, JetStreamMaxStore: 1 << 40,
		Cluster: server.ClusterOpts{Name: "crash", Host: "127.0.0.1", Port: *port}, Routes: server.RoutesFromStr(*routes),
	})
	if err != nil {
		log.Fatal(err)
	}
	node.Start()
	if !node.ReadyForConnections(time.Minute) {
		log.Fatal("the server did not start")
	}
	fmt.Println(node.ClientURL())
	_, _ = io.Copy(io.Discard, os.Stdin)
}
