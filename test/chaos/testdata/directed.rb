# Each job sends its payload to the test's director, and obeys the answer.
require "json"
require "socket"

class GoneError < StandardError; end

class Refusal < StandardError; end

module Directed
  def self.perform(payload)
    order = TCPSocket.open("127.0.0.1", ENV.fetch("DIRECTOR_PORT")) do |director|
      director.write("#{Process.pid} #{JSON.generate(payload)}\n")
      director.gets(chomp: true)
    end
    case order
    when "succeed" then return
    when "refuse" then raise Refusal
    when "vanish" then raise GoneError
    when "exit" then exit(3)
    when "thread exit" then Thread.exit
    when "fork" then Process.wait(fork || return)
    when "kill" then crash { Process.kill("KILL", Process.pid) }
    when "hup" then crash { Process.kill("HUP", Process.pid) }
    when "helper thread" then crash { Thread.new { abort_process } }
    end
    raise "a planned failure"
  end

  def self.crash
    yield
    sleep
  end

  def self.abort_process
    Thread.current.abort_on_exception = true
    raise "the helper broke"
  end
end

if defined?(Resque)
  class Pager < Resque::Failure::Base
    def save = nil
  end

  Resque::Failure.backend = Pager
  Resque::Job.prepend(Module.new do
    def perform
      Thread.current[:payload] = payload
      super
    end
  end)

  class Planned
    def self.perform(*) = Directed.perform(Thread.current[:payload])

    def self.before_perform(*) = nil

    def self.after_perform(*) = nil

    def self.on_failure(*) = nil
  end
else
  class HandOverPayload
    def call(job, payload, _list)
      job.payload = payload
      yield
    end
  end

  Sidekiq.configure_server { |config| config.server_middleware { |chain| chain.add(HandOverPayload) } }

  class Planned
    include Sidekiq::Worker

    attr_writer :payload

    def perform(*) = Directed.perform(@payload)
  end
end

class Patient < Planned; end

class FollowUp < Planned; end
