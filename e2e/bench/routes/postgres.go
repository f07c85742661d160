package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib" // The driver.
)

// startPostgres starts a server with a new cluster, on a socket in its own directory, and returns how to reach it.
func startPostgres(ctx context.Context) (source string, stop func(), err error) {
	// Debian keeps the server's programs off PATH.
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if path, err := exec.LookPath("initdb"); err == nil {
		found = append(found, path)
	}
	if len(found) == 0 {
		return "", nil, errors.New("PostgreSQL's initdb was not found")
	}
	dir, err := os.MkdirTemp("", "flyball-postgres")
	if err != nil {
		return "", nil, err
	}
	owner, err := ownerOf(dir)
	command := func(program string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, filepath.Join(filepath.Dir(found[len(found)-1]), program), append(args, "-D", dir)...)
		cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Credential: owner}
		return cmd
	}
	server := command("postgres", "-k", dir, "-c", "listen_addresses=")
	if err == nil {
		var out []byte
		if out, err = command("initdb", "-U", "bench", "-A", "trust", "--no-sync").CombinedOutput(); err != nil {
			err = fmt.Errorf("initdb: %w: %s", err, out)
		} else {
			err = server.Start()
		}
	}
	if err != nil {
		return "", nil, errors.Join(err, os.RemoveAll(dir))
	}
	return "user=bench dbname=postgres host=" + dir, func() {
		_ = server.Process.Signal(os.Interrupt)
		_ = server.Wait()
		_ = os.RemoveAll(dir)
	}, nil
}

// ownerOf gives dir to another user if this is root, as whom PostgreSQL will not run.
func ownerOf(dir string) (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	uid, _ := strconv.Atoi(nobody.Uid)
	gid, _ := strconv.Atoi(nobody.Gid)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, os.Chown(dir, uid, gid)
}

// openPool waits for the server to start.
func openPool(ctx context.Context, source string) (*sql.DB, error) {
	db, err := sql.Open("pgx", source)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	for began := time.Now(); db.PingContext(ctx) != nil && ctx.Err() == nil && time.Since(began) < 30*time.Second; {
		time.Sleep(100 * time.Millisecond)
	}
	return db, db.PingContext(ctx)
}
