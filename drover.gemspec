# frozen_string_literal: true

# This is at the root so that the gem can hold the very scripts that the Go code embeds.
Gem::Specification.new do |spec|
  spec.name = "drover"
  spec.version = "0.2.0"
  spec.summary = "Batches for Sidekiq jobs that run under Drover"
  spec.authors = ["The Drover authors"]
  spec.homepage = "https://github.com/drover-queue/drover"
  spec.license = "Apache-2.0"
  spec.required_ruby_version = ">= 3.1"

  spec.require_paths = ["ruby/lib"]
  spec.files = Dir.glob(%w[
    LICENSE ruby/**/*.{rb,rbs} internal/redis/script/{prelude,batches}.lua internal/redis/batches/lua/{fill,change,status}.lua
  ], base: __dir__)

  spec.add_dependency "sidekiq", ">= 6.4", "< 9"
end
