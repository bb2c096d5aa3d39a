-- How a request spreads and quantises a model. 0 where it does not say.
ALTER TABLE plan_requests ADD COLUMN tp INTEGER NOT NULL DEFAULT 0;
ALTER TABLE plan_requests ADD COLUMN ep INTEGER NOT NULL DEFAULT 0;
ALTER TABLE plan_requests ADD COLUMN quant INTEGER NOT NULL DEFAULT 0; -- A tw_quant_scheme.

-- The inputs that a request binds to values.
CREATE TABLE plan_inputs (
    plan  INTEGER NOT NULL REFERENCES plans ON DELETE CASCADE,
    name  TEXT NOT NULL,
    value REAL NOT NULL,
    PRIMARY KEY (plan, name)
) STRICT, WITHOUT ROWID;
