package cmd

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"stackyard/api"
	"stackyard/config"
	"stackyard/programs"
	"stackyard/stacks"
	"stackyard/web"
)

func serveCommand(catalog []*programs.Program) *cobra.Command {
	command := &cobra.Command{
		Use: "serve", Short: "Run the service", Args: cobra.NoArgs,
		Long: "Run the service.\n\nEach setting is a flag, a variable STACKYARD_<NAME>, or a key in the file named by --config, in that order.\n" +
			"Secrets have no flag: STACKYARD_ADMIN_TOKEN, STACKYARD_SECRET_KEY and STACKYARD_OIDC_CLIENT_SECRET.",
		RunE: func(command *cobra.Command, _ []string) error {
			flags := map[string]string{}
			command.Flags().Visit(func(flag *pflag.Flag) { flags[flag.Name] = flag.Value.String() })
			settings, err := config.Load(flags, os.Getenv)
			if err != nil {
				return usageError{err}
			}
			return serve(command.Context(), settings, catalog)
		},
	}
	command.Flags().String("config", "", "a YAML or JSON file of settings and targets")
	for _, setting := range config.All() {
		if !setting.Secret {
			command.Flags().String(setting.Name, setting.Default, setting.Help)
		}
	}
	return command
}

func newLogger(settings config.Settings) *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(settings.LogLevel)) // Load has checked it
	if settings.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
}

func serve(ctx context.Context, settings config.Settings, catalog []*programs.Program) error {
	log := newLogger(settings)
	// First, so that a taken port stops the start before any run does.
	listener, err := net.Listen("tcp", settings.Listen)
	if err != nil {
		return fmt.Errorf("cannot listen; choose another address with --listen: %w", err)
	}
	defer listener.Close()
	service, err := stacks.Open(ctx, settings, log, catalog...)
	if err != nil {
		return err
	}
	defer service.Close()

	requests, endRequests := context.WithCancel(context.Background())
	defer endRequests()
	doors := http.NewServeMux()
	doors.Handle("/auth/", web.Handler(service, log, settings.PublicURL))
	doors.Handle("/", api.Handler(service, log, version))
	server := &http.Server{
		Handler:           doors,
		BaseContext:       func(net.Listener) context.Context { return requests },
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	greet(log, settings, service, listener.Addr())

	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	drain(log, settings, service)
	// Watchers of the runs that just ended get their last events. Those of queued runs would wait forever.
	closing, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	defer time.AfterFunc(time.Second, endRequests).Stop()
	if closeErr := server.Shutdown(closing); errors.Is(closeErr, context.DeadlineExceeded) {
		server.Close()
	}
	return err
}

// drain lets runs finish within the grace. A second signal ends the grace, and a third the process.
func drain(log *slog.Logger, settings config.Settings, service *stacks.Service) {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	grace, endGrace := context.WithTimeout(context.Background(), settings.ShutdownGrace)
	defer endGrace()
	log.Info("shutting down once running runs have ended; signal again to cancel them", "grace", settings.ShutdownGrace)
	// make and sudo pass on the Ctrl-C that the terminal has already delivered.
	echoesUntil := time.Now().Add(500 * time.Millisecond)
	go func() {
		for range signals {
			switch {
			case time.Now().Before(echoesUntil):
			case grace.Err() == nil:
				log.Info("cancelling running runs; signal again to leave them to stop by themselves")
				echoesUntil = time.Now().Add(500 * time.Millisecond)
				endGrace()
			default:
				os.Exit(exitInterrupted)
			}
		}
	}()
	service.Drain(grace)
}

func greet(log *slog.Logger, settings config.Settings, service *stacks.Service, address net.Addr) {
	host, port, _ := net.SplitHostPort(address.String())
	if net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	url := "http://" + net.JoinHostPort(host, port)
	var targets []string
	for _, target := range settings.Targets {
		targets = append(targets, target.Name)
	}
	file := service.Access.AdminTokenFile()
	log.Info("serving", "url", url, "version", version, "targets", strings.Join(targets, ","), "admin_token_file", file)
	if file != "" && settings.LogFormat == "text" {
		fmt.Printf("\nStackyard is ready. To use it, in another terminal:\n\n  export STACKYARD_URL=%s STACKYARD_TOKEN=$(cat %s)\n  %s programs\n\n",
			url, shellQuote(file), shellQuote(os.Args[0]))
	}
}

// shellQuote makes text one word for a POSIX shell.
func shellQuote(text string) string {
	const safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:=@"
	if text != "" && strings.Trim(text, safe) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
