package engine

// These are for the test that imports the engine's double, which in turn imports this package.
var Fields, RowAt, VCenterUsername = fields, rowAt, vCenterUsername
