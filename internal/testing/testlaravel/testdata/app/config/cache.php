<?php

declare(strict_types=1);

return [
    'default' => env('CACHE_DRIVER', 'redis'),
    'stores' => [
        'redis' => ['driver' => 'redis', 'connection' => 'cache', 'lock_connection' => 'cache'],
        'file' => ['driver' => 'file', 'path' => storage_path('cache')],
    ],
    'prefix' => 'cache',
];
