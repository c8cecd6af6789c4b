// Follows one arbitrary bit of one arbitrary entry, beside a memory that does each operation at
// once. Every other bit of the RAM reads as anything, as does an entry while it is written.
module tcb_memory_formal #(
    parameter int Words = 32
) (
    input logic                     clk_i,
    input logic                     read_i,
    input logic                     write_i,
    input logic                     update_i,
    input logic [             15:0] tid_i,
    input logic [     32*Words-1:0] entry_i,
    input logic [$clog2(Words)-1:0] word_i,
    input logic [             63:0] mask_i,
    input logic [             63:0] value_i,
    input logic [     32*Words-1:0] mem_rdata_i
);
  (* anyconst *) logic [15:0] tid;
  (* anyconst *) logic [$clog2(Words)-1:0] word;
  (* anyconst *) logic [4:0] shift;

  logic rst_n = 1'b0;
  logic read_valid, mem_read, mem_write;
  logic [15:0] mem_raddr, mem_waddr;
  logic [32*Words-1:0] entry, mem_wdata;

  tcb_memory #(
      .Words(Words)
  ) i_tcb_memory (
      .clk_i,
      .rst_ni(rst_n),
      .read_i,
      .write_i,
      .update_i,
      .tid_i,
      .entry_i,
      .word_i,
      .mask_i,
      .value_i,
      .read_valid_o(read_valid),
      .entry_o(entry),
      .mem_read_o(mem_read),
      .mem_raddr_o(mem_raddr),
      .mem_rdata_i,
      .mem_write_o(mem_write),
      .mem_waddr_o(mem_waddr),
      .mem_wdata_o(mem_wdata)
  );

  // Element n of each is n cycles old.
  logic [2:0] wanted_q = '0;
  logic [2:1] read_q = '0, addressed_q;
  logic stored_q = 1'b0;
  logic fetched_q, storing, is_upper, covered, wanted_d;

  assign storing = mem_write && mem_waddr == tid;
  assign is_upper = word != '0 && word - 1'b1 == word_i;
  assign covered = (word == word_i || is_upper) && mask_i[{is_upper, shift}];

  always_comb begin
    wanted_d = wanted_q[0];
    if (tid_i == tid && write_i) wanted_d = entry_i[{word, shift}];
    if (tid_i == tid && update_i && covered) wanted_d = value_i[{is_upper, shift}];
  end

  always_ff @(posedge clk_i) begin
    rst_n <= 1'b1;
    wanted_q <= {wanted_q[1:0], wanted_d};
    read_q <= {read_q[1], read_i};
    addressed_q <= {addressed_q[1], tid_i == tid};
    fetched_q <= mem_read && mem_raddr == tid && !storing;
    if (storing) stored_q <= mem_wdata[{word, shift}];
  end

  always_comb begin
    assume (2'(read_i) + 2'(write_i) + 2'(update_i) <= 2'(rst_n));
    if (fetched_q) assume (mem_rdata_i[{word, shift}] == stored_q);

    // Only a write, or an update that masks it, changes the bit.
    assert (stored_q == wanted_q[2]);
    // A read sees every earlier operation and no later one.
    assert (read_valid == read_q[2]);
    if (read_q[2] && addressed_q[2]) assert (entry[{word, shift}] == wanted_q[2]);
  end
endmodule
