// The TCP engine's connection state: a read-modify-write pipeline that takes an operation every
// cycle. An operation is fetched, modified and stored in three successive cycles, so the RAM's
// answer lacks the two operations before it, and those are forwarded.
module tcb_memory #(
    parameter int TidWidth = 16,
    parameter int Words = 32,
    localparam int EntryWidth = 32 * Words
) (
    input  logic                     clk_i,
    input  logic                     rst_ni,
    // Operations
    input  logic                     read_i,
    input  logic                     write_i,
    input  logic                     update_i,
    input  logic [     TidWidth-1:0] tid_i,
    input  logic [   EntryWidth-1:0] entry_i,
    input  logic [$clog2(Words)-1:0] word_i,
    input  logic [             63:0] mask_i,
    input  logic [             63:0] value_i,
    output logic                     read_valid_o,
    output logic [   EntryWidth-1:0] entry_o,
    // The RAM
    output logic                     mem_read_o,
    output logic [     TidWidth-1:0] mem_raddr_o,
    input  logic [   EntryWidth-1:0] mem_rdata_i,
    output logic                     mem_write_o,
    output logic [     TidWidth-1:0] mem_waddr_o,
    output logic [   EntryWidth-1:0] mem_wdata_o
);
  // The operation being modified
  logic read_q, write_q, update_q;
  logic [TidWidth-1:0] tid_q;
  logic [EntryWidth-1:0] entry_q;
  logic [$clog2(Words)-1:0] word_q;
  logic [63:0] mask_q, value_q;
  // The one being stored, and the one stored at the edge that fetched the first
  logic store_q, stored_q;
  logic [TidWidth-1:0] store_tid_q, stored_tid_q;
  logic [EntryWidth-1:0] store_entry_d, store_entry_q, stored_entry_q;

  logic [EntryWidth-1:0] current, updated;
  logic [Words-1:0] lower, upper;

  assign mem_read_o  = read_i || update_i;
  assign mem_raddr_o = tid_i;

  always_comb begin
    current = mem_rdata_i;
    if (stored_q && stored_tid_q == tid_q) current = stored_entry_q;
    if (store_q && store_tid_q == tid_q) current = store_entry_q;
  end

  // At the last word, the upper half shifts out.
  assign lower = Words'(update_q) << word_q;
  assign upper = lower << 1;

  for (genvar w = 0; w < Words; w++) begin : gen_word
    logic [31:0] mask, value;
    assign mask = lower[w] ? mask_q[31:0] : upper[w] ? mask_q[63:32] : '0;
    assign value = lower[w] ? value_q[31:0] : value_q[63:32];
    assign updated[32*w+:32] = current[32*w+:32] & ~mask | value & mask;
  end

  assign store_entry_d = write_q ? entry_q : updated;

  assign entry_o = store_entry_q;
  assign mem_write_o = store_q;
  assign mem_waddr_o = store_tid_q;
  assign mem_wdata_o = store_entry_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      {read_q, write_q, update_q} <= '0;
      {read_valid_o, store_q, stored_q} <= '0;
    end else begin
      {read_q, write_q, update_q} <= {read_i, write_i, update_i};
      read_valid_o <= read_q;
      store_q <= write_q || update_q;
      stored_q <= store_q;
    end
  end

  always_ff @(posedge clk_i) begin
    tid_q <= tid_i;
    entry_q <= entry_i;
    word_q <= word_i;
    mask_q <= mask_i;
    value_q <= value_i;
    store_tid_q <= tid_q;
    store_entry_q <= store_entry_d;
    stored_tid_q <= store_tid_q;
    stored_entry_q <= store_entry_q;
  end

`ifdef FORMAL
  logic [EntryWidth-1:0] may_change;
  assign may_change = update_q ? EntryWidth'(mask_q) << {word_q, 5'b0} : '0;
  always_comb assert (((updated ^ current) & ~may_change) == '0);
`endif
endmodule
