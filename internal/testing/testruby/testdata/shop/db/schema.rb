ActiveRecord::Schema[7.2].define(version: 1) do
  create_table :orders do |t|
    t.string :state, null: false, default: "placed"
  end
end
