# frozen_string_literal: true

# Serves the same jobs to the http handler.
require "webrick"
require_relative "jobs"

server = WEBrick::HTTPServer.new(BindAddress: "127.0.0.1", Port: 8000, AccessLog: [])
server.mount_proc("/jobs") do |request, _response|
  job = JSON.parse(request.body)
  Object.const_get(job["class"]).new.perform(*job["args"])
end
trap("TERM") { exit! }
server.start
