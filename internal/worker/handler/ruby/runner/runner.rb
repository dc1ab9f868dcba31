# frozen_string_literal: true

module Drover
  # Runner carries out the worker's commands on a Server, which is Sidekiq's or Resque's.
  class Runner
    CHUNK_BYTES = 1 << 16

    attr_reader :journal, :backlog

    def initialize(commands, journal, bell)
      [commands, journal, bell].each { |pipe| pipe.binmode.close_on_exec = true }
      @commands = commands
      @journal = Journal.new(journal, bell)
      @backlog = Backlog.new(@journal)
      @arrived = []
      @asking = {}
      @doomed = Thread::Queue.new
    end

    # Tells the worker that jobs can run, and what the app configures for itself.
    def start(app = {})
      background("commands") { each_command { |verb, id, text| obey(verb, id, text) } }
      background("mourner") { loop { mourn(*@doomed.pop) } }
      @journal.announce("ready 0 #{JSON.generate(app)}\n")
    end

    # The server calls this when it takes no more jobs, whoever asked it to.
    def quieted
      @journal.announce("quiet 0\n")
      @backlog.close
    end

    def await_verdict(job)
      @asking[job.id] = job
    end

    private

    def background(name, &work)
      thread = Thread.new(&work)
      thread.name = "drover.#{name}"
      thread.abort_on_exception = true
    end

    # A command is three fields, each ended by a zero byte.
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
    rescue EOFError
      exit!(1) # The worker is gone, and its jobs will be recovered.
    end

    def obey(verb, id, text)
      return @arrived << Job.new(id, @list, text) if verb == "run"
      return @list = text.freeze if verb == "list"

      deliver
      case verb
      when "verdict" then @asking.delete(id)&.verdicts&.push(text)
      when "mourn" then @doomed << [id, JSON.parse(text)]
      when "recall" then @backlog.recall
      when "timeout" then time_out(id, text)
      when "quiet" then Server.quiet
      when "stop" then stop
      end
    end

    def deliver
      @backlog.add(@arrived) unless @arrived.empty?
      @arrived.clear
    end

    # No other job may start first, or the error could reach it instead.
    def time_out(id, message)
      @backlog.recall
      @journal.announce("overdue #{id}\n")
      @backlog.running.each { |thread, job| thread.raise(Timeout, message) if job.id == id }
    end

    def stop
      @backlog.recall
      @backlog.running.each do |thread, job|
        next if job.outcome

        job.interrupted = true
        thread.raise(Server::INTERRUPTION)
      end
      Server.stop
    end

    # Runs the failure hooks of a job that expired, or that an earlier runner did not survive.
    def mourn(id, doom)
      job = @backlog.start(Job.new(id, doom["list"], doom["payload"]))
      job.outcome = "failed"
      kind = [Timeout, Crashed, Expired].find { |known| known.name == doom["class"] } || Error
      error = kind.new(doom["message"])
      error.set_backtrace([])
      Server.mourn(job, error, doom["ran"])
    rescue Exception => e
      warn "drover: a failure hook raised #{e.class}: #{e.message}"
    ensure
      @backlog.finish(job)
      @journal.write(nil, 0)
    end
  end

  RUNNER = Runner.new(COMMANDS, IO.new(4, "w"), IO.new(5, "w"))
end
