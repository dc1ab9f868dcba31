# frozen_string_literal: true

$TESTING = false
Drover::App.require_gem("sidekiq/cli", "the Queue's format needs the sidekiq gem")

module Drover
  # Server boots the app's own Sidekiq, as its command does, and swaps out the parts
  # that the worker provides: fetching, retrying, promoting and the heartbeat.
  module Server
    INTERRUPTION = Sidekiq::Shutdown
    VERSION = Gem::Version.new(Sidekiq::VERSION)
    CAPSULES = VERSION >= Gem::Version.new("7.a")

    class << self
      def run
        Checks.version
        $0 = "sidekiq" # Monitoring agents tell a Sidekiq server by its name.
        (CAPSULES ? Sidekiq::Config : Sidekiq.singleton_class).prepend(QueueRedis)
        cli = Sidekiq::CLI.instance
        Retention.hide_defaults
        parse_options(cli)
        settings.redis = {}
        drop_replaced_middleware
        Processing.install
        cli.singleton_class.prepend(CLI)
        cli.run
      end

      def quiet
        Process.kill("TSTP", Process.pid)
      end

      def stop
        Process.kill("TERM", Process.pid)
      end

      def run_hooks(job, error)
        options[:reloader].call { Retrier.new(job).run_hooks(error) }
      end

      # What a configure_server block is given.
      def settings
        CAPSULES ? Sidekiq.default_configuration : Sidekiq
      end

      def options
        settings.respond_to?(:[]) ? settings : Sidekiq.options
      end

      def handle_exception(error, context)
        Sidekiq::CLI.instance.handle_exception(error, context)
      end

      private

      def parse_options(cli)
        flags = {"-c" => CONCURRENCY, "-t" => SETTINGS["drainSeconds"], "-r" => App.path, "-C" => SETTINGS["configFile"]}
        cli.parse(flags.compact.flatten.map(&:to_s))
      rescue SystemExit
        raise App.missing
      end

      # The worker writes execution metrics, and requeues an interrupted iterable job in one step.
      def drop_replaced_middleware
        replaced = %w[Sidekiq::Metrics::Middleware Sidekiq::Job::InterruptHandler]
        settings.server_middleware.entries.reject! { |entry| replaced.include?(entry.klass.name) }
      end
    end

    # Jobs that enqueue jobs must reach the Redis that the worker reads.
    module QueueRedis
      def redis=(own)
        options = App.redis_options(own.is_a?(ConnectionPool) ? {} : own)
        App.check_namespace(options[:namespace]) if options[:namespace]
        options[:namespace] = SETTINGS["prefix"] unless SETTINGS["prefix"].empty?
        super(options)
      end

      # Sidekiq gives up its boot if this fails. A runner that restarts during an outage must not.
      def redis_info
        super
      rescue => e
        unreachable = e.class.ancestors.any? { |kind| kind.name&.end_with?("ConnectionError") } || e.message.start_with?("LOADING")
        raise unless unreachable && Accounting::STARTED.empty?

        Sidekiq.logger.warn("Waiting for Redis: #{e.message}")
        sleep 1
        retry
      end
    end

    # By launch the app has loaded, so its gems' patches run inside ours.
    module CLI
      def launch(*)
        Checks.app
        Sidekiq::Launcher.prepend(Launcher)
        Sidekiq::Processor.prepend(Accounting)
        Sidekiq::WorkerKiller.prepend(WorkerKiller) if defined?(Sidekiq::WorkerKiller)
        super
      end
    end

    # sidekiq-worker-killer would look for this process in a list that shows only the worker.
    module WorkerKiller
      private

      def shutdown
        Server.quiet
      end
    end

    class Fetch
      def initialize(_capsule = nil)
        @backlog = RUNNER.backlog
      end

      # Sidekiq would ask again for ever, and keep Ruby from exiting.
      def retrieve_work
        @backlog.take || (throw :drover_exiting if RUNNER.exiting?)
      end

      def bulk_requeue(*)
      end
    end

    class IdlePoller
      def start
      end

      def terminate
      end
    end

    module Launcher
      def initialize(*)
        @retention = Retention.chosen
        adopt_queue
        super
        Checks.fetch(Fetch)
        @poller = IdlePoller.new
        Server.settings.on(:quiet) { RUNNER.quieted }
      end
      ruby2_keywords :initialize if respond_to?(:ruby2_keywords, true)

      def run(*)
        super
        Checks.launched(Accounting::STARTED.size)
        RUNNER.start(maxRetries: Server.options[:max_retries]&.to_i, **@retention)
      end
      ruby2_keywords :run if respond_to?(:ruby2_keywords, true)

      def stop
        RUNNER.terminating
        super
      end

      private

      def adopt_queue
        options = Server.options
        options[:concurrency] = CONCURRENCY
        if CAPSULES
          options.capsules.select! { |name, _| name == "default" }
          options.concurrency = CONCURRENCY
          options.queues = SETTINGS["lists"].map { |name| [name] }
          options[:fetch_class] = Fetch
        else
          options[:queues] = SETTINGS["lists"].dup
          options[:fetch] = Fetch.new
        end
      end

      # The worker is the process that Sidekiq's tools see. Only the events remain.
      def ❤
        fire_event(:heartbeat)
        fire_event(:beat, oneshot: false) if Server.options[:lifecycle_events].key?(:beat)
      end

      def clear_heartbeat
      end
    end
  end
end

Drover.import("sidekiq_checks")
Drover.import("sidekiq_retention")
Drover.import("sidekiq_retrier")
Drover.import("sidekiq_processor")
