// An input's packet memory, in cells of one flit. Each write takes the first cell of a linked free
// list. So a packet's cells are already linked in order, and one splice gives them all back.
module cell_buffer #(
    parameter  int Cells    = 8192,  // a power of two; one always stays free
    parameter  int Width    = 512,
    localparam int CellBits = $clog2(Cells)
) (
    input  logic                clk_i,
    input  logic                rst_ni,
    input  logic                write_i,
    input  logic [   Width-1:0] wdata_i,
    output logic [CellBits-1:0] write_cell_o,
    input  logic                read_i,
    input  logic [CellBits-1:0] read_cell_i,
    output logic [CellBits-1:0] next_cell_o,   // the one that was written after read_cell_i
    output logic [   Width-1:0] rdata_o,       // in the next cycle
    input  logic                free_i,
    input  logic [CellBits-1:0] free_first_i,
    input  logic [CellBits-1:0] free_last_i
);
  logic [Width-1:0] data_q[Cells];
  logic [CellBits-1:0] link_q[Cells];
  logic [CellBits-1:0] first_free_q, last_free_q;
  // The links have no reset. Cells from this one on were never used, and each leads to the next.
  logic [CellBits-1:0] fresh_q;
  logic takes_fresh;

  assign takes_fresh  = write_i && first_free_q == fresh_q && fresh_q != CellBits'(Cells - 1);
  assign write_cell_o = first_free_q;
  assign next_cell_o  = link_q[read_cell_i];

  always_ff @(posedge clk_i) begin
    if (write_i) data_q[first_free_q] <= wdata_i;
    if (read_i) rdata_o <= data_q[read_cell_i];
    if (takes_fresh) link_q[first_free_q] <= first_free_q + 1'b1;
    if (free_i) link_q[last_free_q] <= free_first_i;
  end

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      first_free_q <= '0;
      last_free_q <= CellBits'(Cells - 1);
      fresh_q <= '0;
    end else begin
      if (write_i) first_free_q <= takes_fresh ? first_free_q + 1'b1 : link_q[first_free_q];
      if (takes_fresh) fresh_q <= fresh_q + 1'b1;
      if (free_i) last_free_q <= free_last_i;
    end
  end

  always_ff @(posedge clk_i) begin
    a_cell_stays_free : assert (!write_i || first_free_q != last_free_q);
  end
endmodule
