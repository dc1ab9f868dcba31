greet:
  every: 2s
  class: Greet
  queue: mail
  args: [ada]
