# frozen_string_literal: true

module Drover
  # Runner carries out the worker's commands on a Server, which is Sidekiq's or Resque's.
  # The Go package's documentation states the protocol.
  class Runner
    CHUNK_BYTES = 1 << 16

    attr_reader :journal, :backlog

    def initialize(commands, journal, wakeup)
      @pipes = []
      connect(commands, journal, wakeup)
      @arrived = []
      @asking = {}
      @reader = @earlier_error = @outlook = nil
      @exiting = @shutting_down = false
    end

    # A fork exchanges its parent's pipes for its own.
    def connect(commands, journal, wakeup)
      @pipes.each(&:close)
      @pipes = [commands, journal, wakeup].each { |pipe| pipe.binmode.close_on_exec = true }
      @commands = commands
      @journal = Journal.new(journal, wakeup)
      @backlog = Backlog.new(@journal)
    end

    # Runs the server on the main thread. However that ends, Ruby goes on to kill the jobs' threads.
    def serve
      Server.run
    ensure
      @exiting = true
      if @reader
        @journal.announce("exiting 0\n")
        @backlog.close
      end
    end

    def exiting?
      @exiting
    end

    # Whether the worker has been told to exit, and not only to be quiet.
    def shutting_down?
      @shutting_down
    end

    # Tells the worker that jobs can run, and what the app configures for itself.
    def start(app = {})
      Findings.enforce
      ActiveJobErrors.subscribe
      Copies.install
      Forks.keep_traps_from_children
      @journal.announce("ready 0 #{JSON.generate(app.merge(pid: Process.pid))}\n")
      @reader = Thread.new { read_commands }
      @reader.name = "drover.commands"
    end

    # The server calls this when it takes no more jobs, whoever asked it to.
    def quieted
      @journal.announce("quiet 0\n")
      @backlog.close
    end

    # The server calls this when it will exit after its running jobs, whoever asked it to.
    def terminating
      @journal.announce("terminating 0\n")
    end

    # Asks the worker for another runner. The running jobs have so many seconds to finish.
    def recycle(grace)
      @journal.announce("recycle 0 #{grace.to_f.clamp(0, 1e12).ceil}\n")
    end

    def await_verdict(job)
      @asking[job.id] = job
    end

    # Runs the app's hooks for a failure that the job's own code did not raise.
    def run_hooks(job, error)
      error.set_backtrace([])
      Server.run_hooks(job, error)
    rescue Exception => e
      Forks.exit_child(e)
      warn "drover: a failure hook raised #{e.class}: #{e.message}"
    ensure
      job.report(error, {}) unless job.outcome
    end

    # The server calls this from an ensure, so that a job has an outcome however it ends.
    def finish(job)
      end_cut_short(job) unless job.outcome
    ensure
      @backlog.finish(job)
    end

    # Read from the stack, so that jobs pay nothing to keep track of it.
    def in_middleware?(thread)
      frames = thread.backtrace_locations.to_a
      frames.any? { |frame| frame.path&.end_with?("sidekiq/middleware/chain.rb") } && frames.none? { |frame| frame.base_label == "execute_job" }
    end

    private

    def end_cut_short(job)
      Forks.exit_child
      return job.outcome = "interrupted" if job.interrupted?

      run_hooks(job, Abandoned.new("the job neither returned nor raised, as when its thread is killed"))
    end

    def read_commands
      each_command { |verb, id, text| obey(verb, id, text) }
    rescue EOFError
      exit!(1) # The worker is gone, and its jobs will be recovered.
    ensure
      # Without this thread the runner would hear nothing more.
      Thread.main.raise($! || Error.new("the thread that reads the worker's commands was killed")) unless @exiting
    end

    def each_command
      fields = []
      partial = String.new
      chunk = String.new
      loop do
        more = @commands.readpartial(CHUNK_BYTES, chunk).split("\0", -1)
        more[0] = partial << more[0]
        partial = more.pop
        fields.concat(more)
        yield fields.shift, fields.shift, fields.shift.force_encoding(Encoding::UTF_8) while fields.size >= 3
        deliver
      end
    end

    def obey(verb, id, text)
      return @arrived << Job.new(id, @list, text, @deadline, @outlook, nil) if verb == "run"

      case verb
      when "list" then @list = text.freeze
      when "deadline" then @deadline = text.to_i
      when "outlook" then @outlook = build_outlook(JSON.parse(text, symbolize_names: true))
      when "error" then @earlier_error = build_error(JSON.parse(text))
      when "hooks" then @arrived << Job.new(id, @list, text, @deadline, @outlook, @earlier_error)
      else control(verb, id, text)
      end
    end

    def control(verb, id, text)
      deliver
      case verb
      when "verdict" then @asking.delete(id)&.verdicts&.push(text)
      when "recall" then @backlog.recall
      when "timeout" then time_out(id, text)
      when "cancel" then cancel(id, text)
      when "quiet" then quiet(text)
      when "dump" then Server.dump_threads
      when "stop" then stop
      end
    end

    def deliver
      @backlog.add(@arrived) unless @arrived.empty?
      @arrived.clear
    end

    def quiet(why)
      @shutting_down = why == "shutdown"
      Server.quiet
    end

    def build_outlook(fields)
      Job::Outlook.new(**fields) if fields[:limited] || fields[:varies]
    end

    def build_error(failure)
      kind = [Timeout, Cancelled, Crashed, Expired].find { |known| known.name == failure["class"] } || Error
      kind.new(failure["message"])
    end

    # No other job may start first, or the error could reach it instead.
    def time_out(id, message)
      @backlog.recall
      @journal.announce("overdue #{id}\n")
      @backlog.running.each { |thread, job| raise_in(thread, Timeout, message) if job.id == id }
    end

    def cancel(id, message)
      @backlog.recall
      thread, job = @backlog.running.find { |_, running| running.id == id }
      return if job.nil? || job.outcome

      job.cancelled = true
      @journal.announce("overdue #{id}\n")
      raise_in(thread, Cancelled, message)
    end

    def raise_in(thread, stop, message)
      thread.raise(in_middleware?(thread) ? IN_MIDDLEWARE[stop] : stop, message)
    end

    # A job that is in its failure hooks is left to finish them.
    def stop
      @backlog.recall
      @backlog.running.each do |thread, job|
        next if job.outcome || job.earlier_error

        job.interrupted = true
        thread.raise(Server::INTERRUPTION)
      end
      Server.stop
    end
  end

  RUNNER = Runner.new(COMMANDS, IO.new(4, "w"), IO.new(5, "w"))
end
