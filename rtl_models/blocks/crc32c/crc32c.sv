// CRC-32C of a byte stream, up to NumBytes a cycle. The contract is in docs/blocks/crc32c.md.
module crc32c #(
    parameter int unsigned NumBytes = 8
) (
    input  logic                          clk_i,
    input  logic                          rst_ni,
    input  logic                          load_i,
    input  logic [                  31:0] crc_i,
    input  logic [$clog2(NumBytes+1)-1:0] count_i,
    input  logic [        8*NumBytes-1:0] data_i,
    output logic [                  31:0] crc_o
);

  // Castagnoli's, reflected: bytes go least significant bit first.
  localparam logic [31:0] Polynomial = 32'h82F6_3B78;

  // What each bit of a byte leaves in the remainder once the whole byte has been shifted out.
  // It runs at elaboration, where coverage cannot count it.
  // verilator coverage_off
  function automatic logic [8*32-1:0] byte_columns(input logic [31:0] polynomial);
    logic [31:0] column;
    column = polynomial;
    for (int i = 7; i >= 0; i--) begin
      byte_columns[32*i+:32] = column;
      column = (column >> 1) ^ ({32{column[0]}} & polynomial);
    end
  endfunction
  // verilator coverage_on

  localparam logic [8*32-1:0] Columns = byte_columns(Polynomial);

  function automatic logic [31:0] absorb(input logic [31:0] remainder, input logic [7:0] data);
    logic [7:0] leaving;
    leaving = remainder[7:0] ^ data;
    absorb  = remainder >> 8;
    for (int i = 0; i < 8; i++) absorb = absorb ^ ({32{leaving[i]}} & Columns[32*i+:32]);
  endfunction

  logic [31:0] remainder_d, remainder_q;

  always_comb begin
    remainder_d = remainder_q;
    for (int lane = 0; lane < NumBytes; lane++) begin
      if (lane < 32'(count_i)) remainder_d = absorb(remainder_d, data_i[8*lane+:8]);
    end
    if (load_i) remainder_d = ~crc_i;
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) remainder_q <= '1;
    else remainder_q <= remainder_d;
  end

  assign crc_o = ~remainder_q;

`ifdef FORMAL
  // Long division a bit at a time, unreflected, with the polynomial as RFC 3720 writes it.
  logic [31:0] f_divider, f_crc_d, f_crc_q;

  always_comb begin
    for (int i = 0; i < 32; i++) f_divider[i] = !crc_o[31-i];
    for (int i = 0; i < 8 * NumBytes; i++) begin
      if (i / 8 < count_i) begin
        f_divider = (f_divider << 1) ^ (f_divider[31] != data_i[i] ? 32'h1EDC_6F41 : 32'h0);
      end
    end
    for (int i = 0; i < 32; i++) f_crc_d[i] = load_i ? crc_i[i] : !f_divider[31-i];
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) f_crc_q <= '0;
    else f_crc_q <= f_crc_d;
  end

  always_comb assert (crc_o == f_crc_q);
`endif

endmodule
