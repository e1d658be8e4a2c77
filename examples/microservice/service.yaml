name: orders
team: checkout
image: registry.example.com/checkout/orders
version: 1.4.2
port: 8080
replicas: 2
database: true
redis: true
env:
  LOG_LEVEL: info
