<?php

declare(strict_types=1);

return [
    'default' => 'sqlite',
    'connections' => ['sqlite' => ['driver' => 'sqlite', 'database' => storage_path('database')]],
    'migrations' => 'migrations',
    'redis' => [
        'client' => 'phpredis',
        'options' => ['prefix' => env('REDIS_PREFIX')],
        'default' => ['host' => env('REDIS_HOST'), 'port' => env('REDIS_PORT'), 'database' => env('REDIS_DB', 0)],
        'cache' => ['host' => env('REDIS_HOST'), 'port' => env('REDIS_PORT'), 'database' => 1],
    ],
];
