# frozen_string_literal: true

Drover::App.require_gem("resque", "the Queue's format needs the resque gem")
require "logger"
Drover.import("parent") if Drover::SETTINGS["forks"]
%w[app worker fork arrival retry failure].each { |name| Drover.import("resque_#{name}") }

module Drover
  # Server runs Resque jobs on threads, each of which has a Resque worker of the app's.
  module Server
    class Shutdown < Interrupt; end

    INTERRUPTION = Shutdown
    # How often, in seconds, idle workers are told that they are.
    REST_EVERY = 1

    class << self
      def run
        load_app
        Findings.enforce
        [ResqueArrival, ResqueFailure].each(&:install)
        Parent.serve { Resque.redis.redis.close } if SETTINGS["forks"]
        workers = Array.new(CONCURRENCY) { ResqueWorker.build }
        workers.first.startup
        signals = Thread::Queue.new
        %w[TERM INT QUIT TSTP].each { |signal| Signal.trap(signal) { signals << signal } }
        @ended_threads = Thread::Queue.new
        workers.each { |worker| start_thread(worker) }
        Thread.new { rest_when_idle(workers) }
        RUNNER.start
        quiet while signals.pop == "TSTP"
        shut_down(workers.first)
      end

      def load_app
        ResqueApp.load
      end

      def quiet
        RUNNER.quieted
      end

      def stop
        Process.kill("TERM", Process.pid)
      end

      def dump_threads
        Thread.list.each { |thread| warn "#{thread.inspect}\n#{thread.backtrace&.join("\n")}" }
      end

      # Resque's own logger prints nothing unless it is told to.
      def logger
        own = Resque.logger
        silent = own.nil? || (own.respond_to?(:formatter) && own.formatter.instance_of?(Resque::QuietFormatter))
        silent ? @logger ||= Logger.new($stderr) : own
      end

      def run_hooks(job, error)
        ResqueArrival.release(job) if job.earlier_error
        settle(job, ResqueArrival.plain(job), error)
      end

      private

      def shut_down(worker)
        RUNNER.terminating
        quiet
        worker.run_hook(:shutdown) if Resque.respond_to?(:shutdown)
        CONCURRENCY.times { @ended_threads.pop }
        worker.unregister_worker
        worker.run_hook(:worker_exit) if Resque.respond_to?(:worker_exit)
      end

      def rest_when_idle(workers)
        until RUNNER.backlog.closed?
          ResqueFork.in_turn(workers.first) { workers.each(&:rest) } if RUNNER.backlog.running.empty?
          sleep REST_EVERY
        end
      end

      # A thread that ends before the backlog closes, as when a job kills it, starts another.
      def start_thread(worker)
        Thread.new do
          Thread.current[:drover_worker] = worker
          while (job = RUNNER.backlog.take)
            process(job, worker)
          end
        ensure
          RUNNER.backlog.release_thread
          (RUNNER.backlog.closed? || RUNNER.exiting?) ? @ended_threads << true : start_thread(worker)
        end
      end

      def process(job, worker)
        ResqueFork.in_turn(worker) { job.earlier_error ? RUNNER.run_hooks(job, job.earlier_error) : perform(job, worker) }
      rescue Exception => e
        job.report(e, {backtrace: e.backtrace}) unless job.outcome || job.interrupted?
      ensure
        RUNNER.finish(job)
      end

      def perform(job, worker)
        stock = nil
        error = begin
          stock = ResqueArrival.admit(job)
          stock && worker.attempt(stock)
        rescue Exception => e
          e
        end
        return job.acknowledge unless error

        settle(job, stock || ResqueArrival.plain(job), error) unless job.interrupted?
      end

      def settle(job, stock, error)
        stock.worker = Thread.current[:drover_worker]
        ResqueFailure.settle(job, stock, error)
      end
    end
  end
end
