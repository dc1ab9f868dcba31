digest:
  cron: "0 7 * * 1-5 Asia/Tokyo"
  class: SendDigest
  queue: default
  args: [weekly, {limit: 50}]
