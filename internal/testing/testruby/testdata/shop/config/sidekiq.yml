:queues: [default, mail]
