-- Runs at every start, on SQLite or PostgreSQL. Money is in cents, and times are seconds since 1970.

CREATE TABLE IF NOT EXISTS products (
    name TEXT PRIMARY KEY,
    seller TEXT NOT NULL,
    price BIGINT NOT NULL,
    stock BIGINT NOT NULL
);

CREATE TABLE IF NOT EXISTS orders (
    id TEXT PRIMARY KEY,
    customer TEXT NOT NULL,
    product TEXT NOT NULL REFERENCES products,
    quantity BIGINT NOT NULL,
    total BIGINT NOT NULL,
    placed_at BIGINT NOT NULL
);

CREATE TABLE IF NOT EXISTS invoices (
    order_id TEXT PRIMARY KEY REFERENCES orders,
    number TEXT NOT NULL,
    total BIGINT NOT NULL,
    issued_at BIGINT NOT NULL
);

CREATE TABLE IF NOT EXISTS notices (
    order_id TEXT PRIMARY KEY REFERENCES orders,
    seller TEXT NOT NULL,
    message TEXT NOT NULL,
    posted_at BIGINT NOT NULL
);

INSERT INTO products (name, seller, price, stock) VALUES
    ('coffee', 'roastery', 1450, 10000),
    ('mug', 'pottery', 900, 10000),
    ('grinder', 'workshop', 8900, 0)
ON CONFLICT DO NOTHING;
