# Answers each line of Ruby with its value as a line of JSON, using Sidekiq's own API and Web UI.
require "cgi/escape"
require "json"
require "rack"
require "rack/mock"
require "sidekiq"
require "sidekiq/api"
require "sidekiq/web"

answers = $stdout.dup
answers.sync = true
$stdout.reopen($stderr)
require_relative "app"

SESSION = {}

def web(method, path, params = {})
  env = {"rack.session" => SESSION, "HTTP_SEC_FETCH_SITE" => "same-origin", :params => params}
  response = Rack::MockRequest.new(Sidekiq::Web).request(method, path, env)
  raise "#{method} #{path} answered #{response.status}" unless response.status == ((method == "GET") ? 200 : 302)

  response.body
end

def page(path) = web("GET", path)

# The page behind the first link on the listing that leads below it.
def detail(listing) = page(listing)[%r{href=["'](#{listing}/[^"']+)["']}, 1]

def attribute(tag, name) = CGI.unescapeHTML(tag[/\b#{name}=(["'])(.*?)\1/m, 2].to_s)

# Submits the page's last form that has the button, as a browser would.
def press(path, button)
  form = page(path).scan(%r{<form.*?</form>}m).grep(/name=["']#{button}["']/).last
  raise "#{path} has no #{button} button" unless form

  fields = form.scan(/<input[^>]*hidden[^>]*>/).to_h { |input| [attribute(input, "name"), attribute(input, "value")] }
  action = attribute(form[/<form[^>]*>/], "action")
  web("POST", action.empty? ? path : action, fields.merge(button => "1"))
end

def sidekiq_from?(version) = Gem::Version.new(Sidekiq::VERSION) >= Gem::Version.new(version)

# What is in the retry and dead sets, without what differs from one run to the next.
def leftovers
  {"retry" => Sidekiq::RetrySet.new, "dead" => Sidekiq::DeadSet.new}.transform_values do |set|
    set.to_h do |entry|
      item = entry.item.except("drover")
      %w[created_at enqueued_at failed_at retried_at].each { |key| item[key] &&= item[key].is_a?(Numeric) }
      item["error_backtrace"] &&= entry.error_backtrace
      [entry.jid, item.merge("due in kiloseconds" => ((entry.score - Time.now.to_f) / 1000).round)]
    end
  end
end

$stdin.each_line do |line|
  answers.puts JSON.generate({value: eval(line)})
rescue Exception => e
  answers.puts JSON.generate({error: e.full_message(highlight: false)})
end
